from django.urls import path

from approvals.views.admin import changes, checklist, gateways, pages, passkey_code, payee_import, policy_preview

urlpatterns = [
    path("admin/checklist", checklist.show, name="checklist"),
    path("admin/people", pages.people, name="people"),
    path("admin/people/<str:id>", pages.person, name="person"),
    path("admin/people/<str:id>/invitation", changes.invite, name="invite"),
    path("admin/agents", pages.agents, name="agents"),
    path("admin/agents/<str:id>", pages.agent, name="agent-settings"),
    path("admin/tokens", changes.issue_token, name="issue-token"),
    path("admin/payees", pages.payee_register, name="payees"),
    path("admin/payees/imports", payee_import.upload, name="upload-payees"),
    path("admin/payees/imports/<slug:id>", payee_import.preview, name="payee-import"),
    path("admin/payees/imports/<slug:id>/propose", payee_import.propose, name="propose-payee-import"),
    path("admin/budgets", pages.all_budgets, name="budgets"),
    path("admin/gateways", gateways.show, name="gateways"),
    path("admin/gateways/<str:action>", gateways.set_tools, name="set-tools"),
    path("proposals/<str:id>/result", gateways.download_result, name="tool-result"),
    path("admin/policy", pages.policy, name="policy"),
    path("admin/policy/preview", policy_preview.preview_draft, name="preview-draft-policy"),
    path("admin/changes/<str:action>", changes.request_change, name="request-change"),
    path("proposals/<str:id>/preview", policy_preview.preview_proposed, name="preview-proposed-policy"),
    path("proposals/<str:id>/code", passkey_code.check, name="check-passkey-code"),
    path("passkeys", pages.own_passkeys, name="own-passkeys"),
    path("freeze", pages.freeze, name="freeze"),
]
