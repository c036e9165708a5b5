from django.dispatch import Signal

# Sent before `proposals` are erased. Each receiver returns the ids of the drills that it copied from them.
finding_drills = Signal()
