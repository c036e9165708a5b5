from django.urls import path

from approvals.views import attachments, batch, drills, inbox, notifications, receipts, review

urlpatterns = [
    path("", inbox.show),
    path("next", inbox.next_proposal),
    path("batch", batch.show),
    path("proposals/<str:id>", review.show),
    path("proposals/<str:id>/document", attachments.document),
    path("proposals/<str:id>/attachments/<int:number>", attachments.original),
    path("proposals/<str:id>/attachments/<int:number>/pages/<int:place>", attachments.picture),
    path("proposals/<str:id>/attachments", attachments.show),
    path("proposals/<str:id>/receipt", receipts.mine),
    path("proposals/<str:id>/receipts/<str:signature>", receipts.show),
    path("notifications", notifications.show),
    path("notifications/away", notifications.start_absence),
    path("notifications/back", notifications.end_absence),
    path("admin/drills", drills.show),
    path("admin/drills/file", drills.create_now),
]
