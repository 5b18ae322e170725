"""What the three users do, step by step, through the pages alone."""

from playwright.sync_api import expect

from tests.factories import PASSWORD

# Long enough for a job on a busy computer.
PATIENCE = 180_000


def press(page, name):
    button = page.get_by_role("button", name=name, exact=True)
    button.or_(page.get_by_role("link", name=name, exact=True)).first.click(timeout=PATIENCE)
    page.wait_for_load_state()  # A new page's scripts must be listening before the next step.


def fill(page, fields):
    for label, value in fields.items():
        page.get_by_label(label, exact=True).fill(str(value))


def sign_in(page, user):
    page.goto("/")
    page.locator("[name=login]").fill(user.username)
    page.locator("[name=password]").fill(PASSWORD)
    page.keyboard.press("Enter")


def create_study(page, name):
    press(page, "New study")
    fill(page, {"Name": name})
    press(page, "Create the study")


def import_folder(page, folder):
    press(page, "Cases")
    press(page, "Import cases")
    page.set_input_files("#folder", folder)
    press(page, "Check the files")
    press(page, "Import")
    expect(page.get_by_text("The import is done.")).to_be_visible(timeout=PATIENCE)


def set_protocol(page, fields):
    press(page, "Protocol")
    page.locator("a[href$='/protocol/edit/']").first.click()
    fill(page, fields)
    press(page, "Save")


def draw_sets(page, sets, size):
    press(page, "Case sets")
    press(page, "Draw at random")
    fill(page, {"Sets": sets, "Cases per set": size})
    press(page, "Draw")


def launch(page, readers):
    """Returns the readers' links."""
    press(page, "Readers")
    for name in readers:
        fill(page, {"Name": name})
        press(page, "Add the reader")
    press(page, "Next: assign the sets")
    if page.url.endswith("/assignment/"):  # With one set there is no balance to look at.
        press(page, "Next: review and launch")
    press(page, "Launch the study")
    press(page, "Make links to copy")
    expect(page.locator(".link-row input")).to_have_count(len(readers))
    return [field.input_value() for field in page.locator(".link-row input").all()]


def open_link(page, link):
    page.goto(link)
    press(page, "Open my cases")


def rate(page, grades):
    for grade in grades:
        page.locator("#answers[data-ready=true]").wait_for()
        with page.expect_response("**/submissions/") as receipt:
            page.keyboard.press(str(grade))
        assert receipt.value.status == 201


def close_study(page):
    press(page, "Overview")
    press(page, "Close the study")
    press(page, "Close the study")


def open_report(page):
    press(page, "Report")
    expect(page.get_by_role("heading", name="What was found")).to_be_visible(timeout=PATIENCE)


def download(page, name):
    with page.expect_download(timeout=PATIENCE) as started:
        press(page, name)
    return started.value.path()
