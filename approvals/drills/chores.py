from approvals.core import chores
from approvals.drills import scheduling

chores.every(30, scheduling.create_due, scheduling.close_answered)
