from django.urls import path

from approvals.views.admin import changes, pages

urlpatterns = [
    path("admin/people", pages.people),
    path("admin/people/<str:id>", pages.person),
    path("admin/people/<str:id>/invitation", changes.invite),
    path("admin/agents", pages.agents),
    path("admin/agents/<str:id>", pages.agent),
    path("admin/tokens", changes.issue_token),
    path("admin/payees", pages.payee_register),
    path("admin/budgets", pages.all_budgets),
    path("admin/policy", pages.policy),
    path("admin/policy/preview", changes.preview_draft),
    path("admin/changes/<str:action>", changes.request_change),
    path("proposals/<str:id>/preview", changes.preview_proposed),
    path("passkeys", pages.own_passkeys),
    path("freeze", pages.freeze),
]
