"""Signing in and managing accounts.

Only the allauth pages that we use are mounted: there is no sign-up, and no reset by email.
"""

from allauth.account import views as account
from allauth.mfa.base import views as mfa
from allauth.mfa.recovery_codes import views as codes
from allauth.mfa.totp import views as totp
from allauth.socialaccount import views as social
from django.conf import settings
from django.urls import include, path

from studyapp.web.accounts import entry, links, operators

_OWN_ACCOUNT = [
    ("password/", account.password_change, "account_change_password"),
    ("confirm/", account.reauthenticate, "account_reauthenticate"),
    ("2fa/", mfa.index, "mfa_index"),
    ("2fa/confirm/", mfa.reauthenticate, "mfa_reauthenticate"),
    ("2fa/on/", totp.activate_totp, "mfa_activate_totp"),
    ("2fa/off/", totp.deactivate_totp, "mfa_deactivate_totp"),
    ("2fa/codes/", codes.view_recovery_codes, "mfa_view_recovery_codes"),
    ("2fa/codes/new/", codes.generate_recovery_codes, "mfa_generate_recovery_codes"),
    ("2fa/codes/download/", codes.download_recovery_codes, "mfa_download_recovery_codes"),
]

_patterns = [
    path("login/", account.login, name="account_login"),
    path("login/code/", mfa.authenticate, name="mfa_authenticate"),
    path("logout/", account.logout, name="account_logout"),
    path("inactive/", account.account_inactive, name="account_inactive"),
    path("setup/<token>/", entry.first_run, name="first-run"),
    path("link/<uidb64>/<token>/", entry.ChoosePassword.as_view(), name="choose-password"),
    path("", operators.accounts, name="accounts"),
    path("<int:user_id>/", operators.account, name="account"),
    *(path(route, entry.with_password(view), name=name) for route, view, name in _OWN_ACCOUNT),
]
if settings.OIDC_URL:
    _patterns += [
        path("oidc/<provider_id>/login/", entry.single_sign_on),
        path("", include("allauth.socialaccount.providers.openid_connect.urls")),
        path("oidc-cancelled/", social.login_cancelled, name="socialaccount_login_cancelled"),
    ]

urlpatterns = [
    path("accounts/", include(_patterns)),
    path("invitation/<slug:secret>/", links.invitation, name="invitation"),
]
