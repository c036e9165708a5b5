from django.urls import path

from approvals.views import inbox, review

urlpatterns = [
    path("", inbox.show),
    path("proposals/<str:id>", review.show),
    path("proposals/<str:id>/document", review.document),
    path("proposals/<str:id>/attachments/<int:number>", review.attachment),
]
