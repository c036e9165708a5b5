"""An OpenID Connect provider in a process of its own: Django's accounts and login page, and django-oauth-toolkit.

It prints a line when it is ready. Each line that it then reads is an administrator's change, which it acknowledges.
"""

import json
import secrets
import sys
import threading
from wsgiref.simple_server import WSGIRequestHandler, make_server

import django
from django.conf import settings
from joserfc.jwk import RSAKey

database, port, redirect_uri, client_secret, password = sys.argv[1:]
LOGIN = '<form method="post">{% csrf_token %}{{ form }}</form>'
APPS = ["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sessions", "oauth2_provider"]


def new_key():
    return RSAKey.generate_key(2048).as_pem(private=True).decode()


settings.configure(
    SECRET_KEY=secrets.token_hex(),
    ALLOWED_HOSTS=["localhost"],
    ROOT_URLCONF=__name__,
    INSTALLED_APPS=APPS,
    MIGRATION_MODULES=dict.fromkeys(app.rpartition(".")[2] for app in APPS),
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": database}},
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],  # quick
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
    ],
    STATIC_URL="/static/",
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "OPTIONS": {
                "loaders": [
                    ("django.template.loaders.locmem.Loader", {"registration/login.html": LOGIN}),
                    "django.template.loaders.app_directories.Loader",
                ]
            },
        }
    ],
    OAUTH2_PROVIDER={
        "OIDC_ENABLED": True,
        "OIDC_RSA_PRIVATE_KEY": new_key(),
        "PKCE_REQUIRED": True,
        "SCOPES": {"openid": "Who you are", "email": "Your address", "profile": "Your name"},
        "OAUTH2_VALIDATOR_CLASS": f"{__name__}.Claims",
    },
)
django.setup()

from django.contrib.auth.models import User  # noqa: E402
from django.contrib.auth.views import LoginView  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.core.wsgi import get_wsgi_application  # noqa: E402
from django.urls import include, path  # noqa: E402
from oauth2_provider.models import Application  # noqa: E402
from oauth2_provider.oauth2_validators import OAuth2Validator  # noqa: E402
from oauth2_provider.settings import oauth2_settings  # noqa: E402

urlpatterns = [path("accounts/login/", LoginView.as_view()), path("o/", include("oauth2_provider.urls"))]
chosen = {}


class Claims(OAuth2Validator):
    def get_id_token_dictionary(self, token, token_handler, request):
        claims, expiry = super().get_id_token_dictionary(token, token_handler, request)
        return claims | chosen.get("id_token", {}), expiry

    def get_userinfo_claims(self, request):
        return super().get_userinfo_claims(request) | chosen.get("userinfo", {})


class Quiet(WSGIRequestHandler):
    def log_message(self, *_):
        pass


call_command("migrate", run_syncdb=True, verbosity=0)
User.objects.create_user("someone", password=password)
Application.objects.create(
    client_id="countersign",
    client_secret=client_secret,
    hash_client_secret=False,
    client_type="confidential",
    authorization_grant_type="authorization-code",
    redirect_uris=redirect_uri,
)
server = make_server("127.0.0.1", int(port), get_wsgi_application(), handler_class=Quiet)
threading.Thread(target=server.serve_forever, daemon=True).start()
print("Ready", flush=True)
for line in sys.stdin:
    chosen = json.loads(line)
    User.objects.update(is_active=chosen.get("active", True))
    Application.objects.update(algorithm=chosen.get("algorithm", "RS256"))
    if chosen.get("new_key"):
        oauth2_settings.OIDC_RSA_PRIVATE_KEY = new_key()
    print("Done", flush=True)
