"""Why an email did not go out, in words for a coordinator."""

import smtplib
import socket
import ssl

from studyapp.errors import Refused

_ASK = "Ask the site's operator to check"
# The first that fits counts.
_SERVER_FAULTS: list[tuple[type[Exception], str]] = [
    (
        smtplib.SMTPAuthenticationError,
        "The mail server did not accept the site's name or password.",
    ),
    (
        smtplib.SMTPNotSupportedError,
        "The mail server does not offer the encryption or sign-in that the site asks for.",
    ),
    (smtplib.SMTPServerDisconnected, "The mail server broke off, or stopped answering."),
    (smtplib.SMTPException, "The mail server turned the site away."),
    (ssl.SSLCertVerificationError, "The site does not trust the mail server's certificate."),
    (ssl.SSLError, "No encrypted connection to the mail server could be made."),
    (socket.gaierror, "The mail server's name is not known."),
    (OSError, "The mail server cannot be reached."),
]


class EmailNotSent(Refused):
    def __init__(self, reason: str, *, hits_all: bool = True, temporary: bool = True) -> None:
        super().__init__(reason)
        # Whether the next reader's email would fail too, and whether a later attempt may work.
        self.hits_all, self.temporary = hits_all, temporary


def explain(error: OSError | ValueError) -> EmailNotSent:
    """The server's own words are left out: they may quote the address, or the link."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        code = max((code for code, _ in error.recipients.values()), default=550)
        return _refusal("this address", code, "Correct it on the reader's page.")
    if isinstance(error, smtplib.SMTPDataError):
        return _refusal("the message", error.smtp_code, "Copy a link and send it yourself.")
    if isinstance(error, smtplib.SMTPSenderRefused):
        return EmailNotSent(
            f"The mail server takes no mail from this site (code {error.smtp_code}). "
            f"{_ASK} the sender's address and the mail settings."
        )
    unusable = "The email could not be made from the site's settings and the reader's address."
    fault = next((text for kind, text in _SERVER_FAULTS if isinstance(error, kind)), unusable)
    return EmailNotSent(f"{fault} {_ASK} the mail settings.", hits_all=isinstance(error, OSError))


def _refusal(what: str, code: int, advice: str) -> EmailNotSent:
    """In SMTP, a code below 500 asks for another attempt later."""
    if code < 500:
        return EmailNotSent(
            f"The mail server cannot take {what} just now (code {code}).", hits_all=False
        )
    reason = f"The mail server refused {what} (code {code}). {advice}"
    return EmailNotSent(reason, hits_all=False, temporary=False)
