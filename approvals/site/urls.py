from django.urls import include, path

from approvals.api.proposals import api
from approvals.views import auth, errors, public, sign

urlpatterns = [
    path("api/v1/", api.urls),
    path("sign/begin", sign.begin, name="sign-begin"),
    path("sign/finish", sign.finish, name="sign-finish"),
    path("", include("approvals.views.urls")),
    path("", include("approvals.views.oversight.urls")),
    path("", include("approvals.views.admin.urls")),
    path("", include("approvals.views.execution.urls")),
    path("", include("approvals.views.persona.urls")),
    path("", include("approvals.views.developers.urls")),
    path("invitations/<str:secret>", auth.invitation, name="invitation"),
    path("invitations/<str:secret>/begin", auth.invitation_begin, name="invitation-begin"),
    path("invitations/<str:secret>/finish", auth.invitation_finish, name="invitation-finish"),
    path("waiting", auth.waiting, name="waiting"),
    path("passkeys/begin", auth.own_passkey_begin, name="add-passkey-begin"),
    path("passkeys/finish", auth.own_passkey_finish, name="add-passkey-finish"),
    path("sign-in", auth.sign_in, name="sign-in"),
    path("sign-in/begin", auth.sign_in_begin, name="sign-in-begin"),
    path("sign-in/finish", auth.sign_in_finish, name="sign-in-finish"),
    path("sign-in/provider", auth.provider_begin, name="sso-begin"),
    path("sign-in/provider/finish", auth.provider_finish, name="sso-finish"),
    path("signed-in", auth.signed_in, name="signed-in"),
    path("sign-out", auth.sign_out, name="sign-out"),
    path("log/checkpoint", public.checkpoint, name="log-checkpoint"),
    path("log/consistency", public.consistency, name="log-consistency"),
    path("livez", public.liveness, name="livez"),
    path("readyz", public.readiness, name="readyz"),
    path("healthz", public.readiness, name="healthz"),
    path("metrics", public.prometheus_metrics, name="metrics"),
]

handler400 = errors.bad_request
handler404 = errors.not_found
handler500 = errors.server_error
