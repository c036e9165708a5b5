from django.urls import path

from approvals.views.developers import webhooks

urlpatterns = [
    path("webhooks", webhooks.overview),
    path("webhooks/<str:id>", webhooks.log),
    path("webhooks/<str:id>/remove", webhooks.remove),
    path("webhooks/<str:id>/deliveries/<int:number>/redeliver", webhooks.redeliver),
]
