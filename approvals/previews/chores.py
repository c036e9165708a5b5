from approvals import chores
from approvals.previews import pictures

chores.every(1, pictures.draw_due)
chores.every(600, pictures.forget_erased)
