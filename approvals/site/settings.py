"""Settings come from the environment, then from console.env in the data folder. Secrets come from files."""

import hashlib
import hmac
from pathlib import Path
from urllib.parse import urlsplit

import environ
from psycopg.conninfo import conninfo_to_dict

from approvals.site import folder

DATA_DIR = folder.default()
env = environ.Env()
if (DATA_DIR / folder.SETTINGS_FILE).exists():
    env.read_env(DATA_DIR / folder.SETTINGS_FILE)

ORIGIN: str = env("COUNTERSIGN_ORIGIN", default="http://localhost:8000").rstrip("/")
RP_ID = urlsplit(ORIGIN).hostname or ""
SANDBOX_BANK: str = env("COUNTERSIGN_SANDBOX_BANK", default="")

CONSOLE_SECRET = bytes.fromhex(folder.read_secret(DATA_DIR, "console"))
LOG_KEY = bytes.fromhex(folder.read_secret(DATA_DIR, "log-key"))
LOG_ORIGIN = folder.read_secret(DATA_DIR, "log-origin")
SECRET_KEY = hmac.new(CONSOLE_SECRET, b"django", hashlib.sha256).hexdigest() if CONSOLE_SECRET else ""

DATABASE_URL: str = env("DATABASE_URL", default="postgresql:///countersign")
BROKER_URL: str = env("CELERY_BROKER_URL", default="")

# libpq reads the URL, so that it means here just what it means to psql.
_connection = conninfo_to_dict(DATABASE_URL)
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": _connection.pop("dbname", "countersign"),
        "OPTIONS": {"connect_timeout": 5, **_connection, "prepare_threshold": 5},
        # Threads are few and each keeps its connection, which costs less than a pool.
        "CONN_MAX_AGE": None,
    }
}

INSTALLED_APPS = [
    "audit",
    "approvals.identity",
    "approvals.proposals",
    "approvals.persona",
    "approvals.policy",
    "approvals.review",
    "approvals.intake",
    "approvals.execution",
    "approvals.control",
    "approvals.oversight",
    "approvals.feed",
    "approvals.notifications",
    "approvals.previews",
    "approvals.drills",
    "approvals.views",
    "approvals.site",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "template_partials",
]
MIDDLEWARE = [
    "approvals.views.middleware.one_origin",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]
ROOT_URLCONF = "approvals.site.urls"
ALLOWED_HOSTS = [RP_ID]
DATA_UPLOAD_MAX_MEMORY_SIZE = 2**20
DATA_UPLOAD_MAX_NUMBER_FILES = 2

# In a wheel, templates/ and static/ lie inside the package; in a checkout, beside it.
_package = Path(__file__).resolve().parent.parent
_assets = _package if (_package / "templates").is_dir() else _package.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "approvals.views.base.frame",
            ],
            "builtins": [
                "approvals.views.display",
                "approvals.views.admin.display",
                "approvals.views.execution.panel",
                "approvals.views.persona.panel",
                "django.templatetags.i18n",
                "django.templatetags.static",
                "template_partials.templatetags.partials",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
WHITENOISE_USE_FINDERS = True

SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = ORIGIN.startswith("https://")
SESSION_ENGINE = "approvals.views.sessions"
SESSION_COOKIE_AGE = 12 * 3600
CSRF_TRUSTED_ORIGINS = [ORIGIN]
CSRF_FAILURE_VIEW = "approvals.views.errors.csrf_failure"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        **{kind: ["'self'"] for kind in ("script-src", "style-src", "img-src", "connect-src", "form-action")},
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English")]
TIME_ZONE = "UTC"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    # A refusal is in the log already, and the path of an invitation is a secret.
    "loggers": {"django": {"handlers": [], "level": "ERROR"}, "django.security": {"level": "CRITICAL"}},
}
