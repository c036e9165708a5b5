from approvals.core import chores, rate_limits
from approvals.operations import heartbeat

chores.every(heartbeat.EVERY_SECONDS, heartbeat.beat)
chores.every(600, rate_limits.delete_old_counts)
