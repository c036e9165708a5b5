"""Settings come from the environment, then from console.env in the data folder. Secrets come from files."""

import hashlib
import hmac
from pathlib import Path
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from django.utils.csp import CSP
from psycopg import IsolationLevel, ProgrammingError
from psycopg.conninfo import conninfo_to_dict

from approvals.site import data_folder, state_settings

DATA_DIR = data_folder.default()
env = environ.FileAwareEnv()  # NAME_FILE names a file that holds NAME
if (DATA_DIR / data_folder.SETTINGS_FILE).exists():
    env.read_env(DATA_DIR / data_folder.SETTINGS_FILE)


def _text(name: str, default: str = "") -> str:
    try:
        return str(env(name, default=default)).strip()
    except (OSError, UnicodeError) as error:
        raise ImproperlyConfigured(f"{name}_FILE cannot be read: {error}") from None


def _minutes(name: str, default: int) -> int:
    given = _text(name, str(default))
    if not given.isdecimal() or not 0 < int(given) <= 525_600:
        raise ImproperlyConfigured(f"{name} must be a number of minutes, from 1 to 525600.")
    return int(given)


def _key(name: str) -> bytes:
    try:
        return bytes.fromhex(data_folder.read_secret(DATA_DIR, name))
    except OSError, ValueError:
        raise ImproperlyConfigured(f"{DATA_DIR}/secrets/{name} cannot be read as a key in hexadecimal.") from None


ORIGIN = _text("COUNTERSIGN_ORIGIN", "http://localhost:8000").rstrip("/")
IS_HTTPS = ORIGIN.startswith("https://")
RP_ID = urlsplit(ORIGIN).hostname or ""
SANDBOX_BANK: str = env("COUNTERSIGN_SANDBOX_BANK", default="")

CONSOLE_SECRET = _key("console")
NAMING_SECRET = _key("names")
LOG_KEY = _key("log-key")
LOG_ORIGIN = data_folder.read_secret(DATA_DIR, "log-origin")
SECRET_KEY = hmac.new(CONSOLE_SECRET, b"django", hashlib.sha256).hexdigest() if CONSOLE_SECRET else ""

DATABASE_URL = _text("DATABASE_URL", "postgresql:///countersign")
BROKER_URL = _text("CELERY_BROKER_URL")
STATE_BUCKET = state_settings.read(_text)
EXECUTORS_FILE = _text("COUNTERSIGN_EXECUTORS_FILE")

# libpq reads the URL, so that it means here just what it means to psql.
try:
    _connection = conninfo_to_dict(DATABASE_URL)
except ProgrammingError:  # its message would quote the password
    raise ImproperlyConfigured("DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME.") from None
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": _connection.pop("dbname", "countersign"),
        "OPTIONS": {
            "connect_timeout": 5,
            # A server that has vanished from the network is given up after half a minute.
            "keepalives_idle": 10,
            "keepalives_interval": 5,
            "tcp_user_timeout": 30_000,
            **_connection,
            "prepare_threshold": 5,
            # Whatever the server's default: what is read under a lock must include all that was committed meanwhile.
            "isolation_level": IsolationLevel.READ_COMMITTED,
        },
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
    "approvals.permissions",
    "approvals.intake",
    "approvals.execution",
    "approvals.control",
    "approvals.gateway",
    "approvals.oversight",
    "approvals.feed",
    "approvals.notifications",
    "approvals.previews",
    "approvals.drills",
    "approvals.operations",
    "approvals.views",
    "approvals.site",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
]
# Each ConsoleChange in these modules can be proposed as a `console.*` action.
CONSOLE_CHANGE_MODULES = [
    "approvals.control.agents",
    "approvals.control.enrolment",
    "approvals.control.freezes",
    "approvals.control.payee_import",
    "approvals.control.payees_and_budgets",
    "approvals.control.people",
    "approvals.control.persona",
    "approvals.control.policy",
    "approvals.control.settlement",
    "approvals.control.setup.change",
    "approvals.control.time_zone",
    "approvals.drills.console_changes",
    "approvals.gateway.console_changes",
    "approvals.notifications.console_changes",
    "approvals.oversight.console_changes",
]
MIDDLEWARE = [
    "approvals.views.middleware.one_origin",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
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
                "approvals.views.base.page_context",
            ],
            "builtins": [
                "approvals.views.action_tags",
                "approvals.views.text_filters",
                "approvals.views.label_filters",
                "approvals.views.permission_filters",
                "approvals.views.admin.change_filters",
                "approvals.views.admin.editor_tags",
                "approvals.views.admin.gateways",
                "approvals.views.admin.payee_import",
                "approvals.views.execution.panel",
                "approvals.views.persona.register_filters",
                "django.templatetags.i18n",
                "django.templatetags.static",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
WHITENOISE_USE_FINDERS = True

SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = SECURE_HSTS_INCLUDE_SUBDOMAINS = IS_HTTPS
SECURE_HSTS_SECONDS = 365 * 86400 if IS_HTTPS else 0
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if IS_HTTPS else None  # TLS ends at a proxy
SECURE_SSL_HOST = urlsplit(ORIGIN).netloc
SECURE_REDIRECT_EXEMPT = ["^(healthz|livez|readyz|metrics)$"]  # asked of each process, past the proxy
SILENCED_SYSTEM_CHECKS = ["security.W021"]  # HSTS preloading binds a whole domain, which is for its owner to do
SESSION_ENGINE = "approvals.views.sessions"
SESSION_COOKIE_AGE = 60 * _minutes("COUNTERSIGN_SESSION_MINUTES", 12 * 60)
SESSION_IDLE_SECONDS = 60 * _minutes("COUNTERSIGN_IDLE_MINUTES", 30)
CSRF_TRUSTED_ORIGINS = [ORIGIN]
CSRF_FAILURE_VIEW = "approvals.views.errors.csrf_failure"
SECURE_CSP = {
    "default-src": [CSP.NONE],
    **{kind: [CSP.SELF] for kind in ("script-src", "style-src", "img-src", "connect-src", "form-action")},
    "base-uri": [CSP.NONE],
    "frame-ancestors": [CSP.NONE],
}

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English")]
TIME_ZONE = "UTC"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "approvals.operations.log_format.Formatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    # A refusal is in the log already.
    "loggers": {"django": {"handlers": [], "level": "ERROR"}, "django.security": {"level": "CRITICAL"}},
}
