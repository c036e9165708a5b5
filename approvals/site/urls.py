from django.urls import include, path

from approvals.api.proposals import api
from approvals.views import auth, errors, public, sign

urlpatterns = [
    path("api/v1/", api.urls),
    path("sign/begin", sign.begin),
    path("sign/finish", sign.finish),
    path("", include("approvals.views.urls")),
    path("", include("approvals.views.oversight.urls")),
    path("", include("approvals.views.admin.urls")),
    path("", include("approvals.views.execution.urls")),
    path("", include("approvals.views.persona.urls")),
    path("", include("approvals.views.developers.urls")),
    path("invitations/<str:secret>", auth.invitation),
    path("invitations/<str:secret>/begin", auth.invitation_begin),
    path("invitations/<str:secret>/finish", auth.invitation_finish),
    path("waiting", auth.waiting),
    path("passkeys/begin", auth.own_passkey_begin),
    path("passkeys/finish", auth.own_passkey_finish),
    path("sign-in", auth.sign_in),
    path("sign-in/begin", auth.sign_in_begin),
    path("sign-in/finish", auth.sign_in_finish),
    path("sign-in/provider", auth.provider_begin),
    path("sign-in/provider/finish", auth.provider_finish),
    path("sign-out", auth.sign_out),
    path("log/checkpoint", public.checkpoint),
    path("log/consistency", public.consistency),
    path("livez", public.liveness),
    path("readyz", public.readiness),
    path("healthz", public.readiness),
    path("metrics", public.prometheus_metrics),
]

handler400 = errors.bad_request
handler404 = errors.not_found
handler500 = errors.server_error
