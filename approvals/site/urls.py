from django.urls import include, path

from approvals.api.routes import api
from approvals.views import entrance, errors, inbox, public, review, sign, timeline

urlpatterns = [
    path("api/v1/", api.urls),
    path("", inbox.show),
    path("proposals/<str:id>", review.show),
    path("proposals/<str:id>/document", review.document),
    path("proposals/<str:id>/attachments/<int:number>", review.attachment),
    path("sign/begin", sign.begin),
    path("sign/finish", sign.finish),
    path("timeline", timeline.show),
    path("invitations/<str:secret>", entrance.invitation),
    path("invitations/<str:secret>/begin", entrance.invitation_begin),
    path("invitations/<str:secret>/finish", entrance.invitation_finish),
    path("waiting", entrance.waiting),
    path("passkeys/begin", entrance.own_passkey_begin),
    path("passkeys/finish", entrance.own_passkey_finish),
    path("sign-in", entrance.sign_in),
    path("sign-in/begin", entrance.sign_in_begin),
    path("sign-in/finish", entrance.sign_in_finish),
    path("sign-out", entrance.sign_out),
    path("", include("approvals.views.admin.urls")),
    path("log/checkpoint", public.checkpoint),
    path("log/consistency", public.consistency),
    path("healthz", public.health),
]

handler400 = errors.bad_request
handler404 = errors.not_found
handler500 = errors.server_error
