from approvals import chores
from approvals.feed import changes

chores.every(0.5, changes.place_all)
