from approvals import chores
from approvals.feed import changes, deliveries

chores.every(0.5, changes.place_all, deliveries.Courier().turn)
chores.every(3600, deliveries.forget_old)
