from approvals import chores
from approvals.drills import setting

chores.every(30, setting.file_due, setting.close_answered)
