from django.urls import path

from approvals.views.execution import attention, contradictions, sepa

urlpatterns = [
    path("execution", attention.show, name="execution"),
    path("execution/settle", attention.settle, name="settle"),
    path("execution/contradictions", contradictions.closed, name="closed-contradictions"),
    path("execution/contradictions/<str:id>/close", contradictions.close, name="close-contradiction"),
    path("execution/sepa", sepa.show, name="sepa"),
    path("execution/sepa/gather", sepa.create_file, name="create-sepa-file"),
    path("execution/sepa/files/<str:id>", sepa.file, name="sepa-file"),
    path("execution/sepa/files/<str:id>/download", sepa.download, name="download-sepa-file"),
    path("execution/sepa/reports", sepa.upload, name="upload-bank-report"),
    path("execution/sepa/reports/<str:id>", sepa.report, name="bank-report"),
]
