from approvals import chores
from approvals.previews import pictures

chores.every(1, pictures.draw_due)
