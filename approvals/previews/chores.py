from approvals.core import chores
from approvals.previews import rendering

chores.every(1, rendering.render_due)
