from django.urls import path

from approvals.views import attachments, batch, drills, inbox, notes, notifications, permissions, receipts, review

urlpatterns = [
    path("", inbox.show, name="inbox"),
    path("next", inbox.next_proposal, name="next-proposal"),
    path("batch", batch.show, name="batch"),
    path("batch/selection", batch.selection, name="selection"),
    path("proposals/<str:id>", review.show, name="proposal"),
    path("proposals/<str:id>/reassess", review.reassess, name="reassess"),
    path("proposals/<str:id>/notes", notes.write, name="write-note"),
    path("proposals/<str:id>/document", attachments.document, name="proposal-document"),
    path("proposals/<str:id>/attachments/<int:number>", attachments.original, name="attachment"),
    path(
        "proposals/<str:id>/attachments/<int:number>/pages/<int:place>",
        attachments.preview_page,
        name="attachment-page",
    ),
    path("proposals/<str:id>/attachments", attachments.show, name="attachments"),
    path("proposals/<str:id>/receipt", receipts.mine, name="own-receipt"),
    path("proposals/<str:id>/receipts/<str:signature>", receipts.show, name="receipt"),
    path("proposals/<str:id>/offer", permissions.offer, name="offer-permission"),
    path("proposals/<str:id>/revoke", permissions.revoke, name="revoke-permission"),
    path("permissions", permissions.in_force, name="permissions"),
    path("notifications", notifications.show, name="notifications"),
    path("notifications/away", notifications.start_absence, name="start-absence"),
    path("notifications/back", notifications.end_absence, name="end-absence"),
    path("admin/drills", drills.show, name="drills"),
    path("admin/drills/file", drills.create_now, name="create-drill"),
]
