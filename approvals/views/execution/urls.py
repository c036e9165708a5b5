from django.urls import path

from approvals.views.execution import attention, sepa

urlpatterns = [
    path("execution", attention.show),
    path("execution/settle", attention.settle),
    path("execution/sepa", sepa.show),
    path("execution/sepa/gather", sepa.create_file),
    path("execution/sepa/files/<str:id>", sepa.file),
    path("execution/sepa/files/<str:id>/download", sepa.download),
    path("execution/sepa/reports", sepa.upload),
    path("execution/sepa/reports/<str:id>", sepa.report),
]
