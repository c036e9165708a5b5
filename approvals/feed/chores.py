from approvals.core import chores
from approvals.feed import changes, deliveries

chores.every(0.5, changes.assign_all_positions, deliveries.Courier().turn)
chores.every(3600, deliveries.delete_old)
