from django.urls import path

from approvals.views.oversight import case, downloads, figures, readers, reconciliation, records, search, timeline

urlpatterns = [
    path("timeline", timeline.show, name="timeline"),
    path("timeline/entries/<int:id>", timeline.entry, name="log-entry"),
    path("timeline/search", search.show, name="search"),
    path("timeline/search/totals", search.totals, name="search-totals"),
    path("timeline/reconciliation", reconciliation.show, name="reconciliation"),
    path("timeline/export/reconciliation.<str:format>", reconciliation.export, name="export-reconciliation"),
    path("timeline/authority", search.authority, name="who-could-approve"),
    path("timeline/oversight", figures.show, name="oversight"),
    path("timeline/records", records.show, name="records"),
    path("timeline/records/proposal", records.preview_proposal_erasure, name="preview-proposal-erasure"),
    path("timeline/records/person", records.preview_person_erasure, name="preview-person-erasure"),
    path("timeline/records/hold", records.preview_hold, name="preview-hold"),
    path("timeline/records/changes/<str:id>", records.preview_proposed, name="preview-records-change"),
    path("timeline/health", records.log_health, name="log-health"),
    path("timeline/readers", records.add_reader, name="add-reader"),
    path("timeline/export/entries.<str:format>", downloads.entries, name="export-entries"),
    path("timeline/export/proposals.<str:format>", downloads.proposals, name="export-proposals"),
    path("timeline/export/log.jsonl", downloads.whole_log, name="export-log"),
    path("proposals/<str:id>/case", case.show, name="case-file"),
    path("proposals/<str:id>/evidence", downloads.evidence, name="evidence"),
    path("log/entries", readers.feed, name="log-entries"),
    path("log/witnessed", readers.witnessed, name="log-witnessed"),
]
