from django.urls import path

from approvals.views.execution import attention, calendar, contradictions, sepa, sepa_files

urlpatterns = [
    path("execution", attention.show, name="execution"),
    path("execution/settle", attention.settle, name="settle"),
    path("execution/calendar", calendar.show, name="calendar"),
    path("execution/contradictions", contradictions.closed, name="closed-contradictions"),
    path("execution/contradictions/<str:id>/close", contradictions.close, name="close-contradiction"),
    path("execution/sepa", sepa.show, name="sepa"),
    path("execution/sepa/gather", sepa_files.create, name="create-sepa-file"),
    path("execution/sepa/files/<str:id>", sepa_files.show, name="sepa-file"),
    path("execution/sepa/files/<str:id>/download", sepa_files.download_again, name="download-sepa-file"),
    path("execution/sepa/files/<str:id>/replace", sepa_files.replace, name="replace-sepa-file"),
    path("execution/sepa/files/<str:id>/fail", sepa_files.let_fail, name="fail-sepa-file"),
    path("execution/sepa/reports", sepa.upload, name="upload-bank-report"),
    path("execution/sepa/reports/<str:id>", sepa.report, name="bank-report"),
]
