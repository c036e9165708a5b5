from django.urls import include, path

from approvals.api.routes import api
from approvals.views import entrance, errors, public, sign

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
    path("invitations/<str:secret>", entrance.invitation),
    path("invitations/<str:secret>/begin", entrance.invitation_begin),
    path("invitations/<str:secret>/finish", entrance.invitation_finish),
    path("waiting", entrance.waiting),
    path("passkeys/begin", entrance.own_passkey_begin),
    path("passkeys/finish", entrance.own_passkey_finish),
    path("sign-in", entrance.sign_in),
    path("sign-in/begin", entrance.sign_in_begin),
    path("sign-in/finish", entrance.sign_in_finish),
    path("sign-in/provider", entrance.provider_begin),
    path("sign-in/provider/finish", entrance.provider_finish),
    path("sign-out", entrance.sign_out),
    path("log/checkpoint", public.checkpoint),
    path("log/consistency", public.consistency),
    path("livez", public.alive),
    path("readyz", public.ready),
    path("healthz", public.ready),
    path("metrics", public.vital_signs),
]

handler400 = errors.bad_request
handler404 = errors.not_found
handler500 = errors.server_error
