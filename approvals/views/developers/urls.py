from django.urls import path

from approvals.views.developers import webhooks

urlpatterns = [
    path("webhooks", webhooks.overview, name="webhooks"),
    path("webhooks/<str:id>", webhooks.log, name="webhook"),
    path("webhooks/<str:id>/remove", webhooks.remove, name="remove-webhook"),
    path("webhooks/<str:id>/deliveries/<int:number>/redeliver", webhooks.redeliver, name="redeliver"),
]
