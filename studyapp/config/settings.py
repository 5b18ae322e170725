"""Every setting that an operator can change is listed in docs/operators.md."""

from urllib.parse import urlsplit

from csp.constants import NONE, SELF

from studyapp import __version__
from studyapp.config import environment as read
from studyapp.config.environment import setting
from studyapp.config.logs import logging_options
from studyapp.config.paths import ASSETS, PACKAGE, data_dir

DATA_DIR = data_dir()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
read.load_settings_file(DATA_DIR / "settings.env")
# Uploads and unpacked archives hold patients' headers, so they stay out of the system's folder.
TEMP_DIR = FILE_UPLOAD_TEMP_DIR = DATA_DIR / "tmp"
# The page of structures has five fields for each, and a whole-body model makes hundreds.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000
TEMP_DIR.mkdir(mode=0o700, exist_ok=True)

DEBUG = False
SECRET_KEY = setting("SECRET_KEY", read.long_secret) or read.stored_secret(DATA_DIR)
TIME_ZONE = setting("TIME_ZONE", read.time_zone, "UTC")
USE_I18N = False
LOGGING = logging_options(details=setting("LOG_DETAILS", read.switch))

# Where things are kept and run
_database = setting("DATABASE_URL", read.postgresql) or read.sqlite(DATA_DIR / "segpanel.sqlite3")
DATABASES = {"default": {**_database, "CONN_MAX_AGE": None}}
STORAGES = {
    "default": setting("STORAGE_URL", read.store, str(DATA_DIR / "files")),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
# In the database, so that sign-in limits hold across processes and restarts. A full cache drops
# entries, which must not be a way to clear a limit.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    },
    "displays": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 5000},
    },
}
BROKER_URL = setting("BROKER_URL", read.broker)
LEASE_SECONDS = setting("LEASE_SECONDS", read.whole_number, "30")
IMPORT_ROOTS = setting("IMPORT_ROOTS", read.folders)

MAIL_ENABLED = False
vars().update(setting("EMAIL_URL", read.mail))
DEFAULT_FROM_EMAIL = setting("EMAIL_FROM", str, "segpanel@localhost")
EMAIL_TIMEOUT = 20

# How the site is reached
PUBLIC_URL = setting("PUBLIC_URL", read.public_url)
HTTPS = PUBLIC_URL.startswith("https:")
TRUSTED_PROXY = setting("TRUSTED_PROXY", str, "127.0.0.1")
THREADS = setting("THREADS", read.whole_number, "8")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = HTTPS
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = HTTPS
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if HTTPS else 0

INSTALLED_APPS = [
    "studyapp",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "studyapp.web.middleware.health",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "studyapp.web.accounts.links.ended_links",
    "studyapp.web.middleware.idle_timeout",
    "studyapp.web.middleware.NotFoundMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "studyapp.web.form_guard.RepeatedFormMiddleware",
]
ROOT_URLCONF = "studyapp.config.urls"
FORM_RENDERER = "studyapp.web.forms.Renderer"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

STATIC_URL = f"/static/{__version__}/"
STATICFILES_DIRS = [ASSETS / "static", ("report", PACKAGE.parent / "analysis/report/assets")]
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 3600

# Signing in
AUTH_USER_MODEL = "studyapp.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator", "OPTIONS": options}
    for name, options in [
        ("MinimumLength", {"min_length": 12}),
        ("CommonPassword", {}),
        ("NumericPassword", {}),
        ("UserAttributeSimilarity", {}),
    ]
]
LOGIN_URL = ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
LOGIN_REDIRECT_URL = "home"
SESSION_COOKIE_AGE = 60 * setting("IDLE_MINUTES", read.whole_number, "60")
ACCOUNT_ADAPTER = "studyapp.web.accounts.adapters.Accounts"
ACCOUNT_LOGIN_METHODS = {"username", "email"}
ACCOUNT_EMAIL_VERIFICATION = "none"
# Not by a mailed code: only invitations are mailed, and a site may have no mail server.
ACCOUNT_REAUTHENTICATION_METHODS = {"password", "mfa"}
ACCOUNT_SESSION_REMEMBER = True
MFA_ALLOW_UNVERIFIED_EMAIL = True  # Operators set addresses, and no page verifies one.
MFA_TOTP_ISSUER = "SegPanel"
MFA_TOTP_TOLERANCE = 1
SOCIALACCOUNT_ADAPTER = "studyapp.web.accounts.adapters.SingleSignOn"
SOCIALACCOUNT_EMAIL_AUTHENTICATION = SOCIALACCOUNT_EMAIL_AUTHENTICATION_AUTO_CONNECT = True
if OIDC_URL := setting("OIDC_URL", str):
    INSTALLED_APPS.append("allauth.socialaccount.providers.openid_connect")
    _provider = {
        "provider_id": "sso",
        "name": setting("OIDC_NAME", str, "your organisation"),
        "client_id": setting("OIDC_CLIENT_ID", str),
        "secret": setting("OIDC_CLIENT_SECRET", str),
        "settings": {
            "server_url": OIDC_URL,
            "oauth_pkce_enabled": True,
            "verified_email": setting("OIDC_TRUST_EMAIL", read.switch),
        },
    }
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_provider]}}

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "frame-ancestors": [NONE],
        # The sign-in button posts here and is sent on to the identity provider.
        "form-action": None if OIDC_URL else [SELF],
    }
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "studyapp.api.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "studyapp.api.paging.Pages",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "DEFAULT_METADATA_CLASS": None,  # The schema describes the endpoints; OPTIONS need not.
    "EXCEPTION_HANDLER": "studyapp.api.errors.to_response",
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "SegPanel",
    "DESCRIPTION": "Blinded expert rating of medical image segmentations.",
    "VERSION": __version__,
    "ENUM_NAME_OVERRIDES": {"StudyKind": "studyapp.models.Study.Kind"},
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "docExpansion": "none"},
    "COMPONENT_SPLIT_REQUEST": True,
    # In the order in which a study needs them.
    "TAGS": [
        {"name": name}
        for stage in (
            ("studies", "import", "cases", "models"),
            ("protocol", "case sets", "readers"),
            ("running", "results", "jobs", "readings"),
        )
        for name in stage
    ],
}
