from django.urls import path

from approvals.views.oversight import case, downloads, figures, readers, records, search, timeline

urlpatterns = [
    path("timeline", timeline.show),
    path("timeline/entries/<int:id>", timeline.entry),
    path("timeline/search", search.show),
    path("timeline/authority", search.authority),
    path("timeline/oversight", figures.show),
    path("timeline/records", records.show),
    path("timeline/records/proposal", records.preview_proposal_erasure),
    path("timeline/records/person", records.preview_person_erasure),
    path("timeline/health", records.log_health),
    path("timeline/readers", records.add_reader),
    path("timeline/export/entries.<str:format>", downloads.entries),
    path("timeline/export/proposals.<str:format>", downloads.proposals),
    path("timeline/export/log.jsonl", downloads.whole_log),
    path("proposals/<str:id>/case", case.show),
    path("proposals/<str:id>/evidence", downloads.evidence),
    path("log/entries", readers.feed),
    path("log/witnessed", readers.witnessed),
]
