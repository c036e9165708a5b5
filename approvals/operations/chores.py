from approvals import chores
from approvals.operations import heartbeat, rates

chores.every(heartbeat.EVERY_SECONDS, heartbeat.beat)
chores.every(600, rates.forget_old)
