from playwright.sync_api import expect

from smearscan.analysis.record.blood_count import BloodCount
from smearscan.analysis.record.run import read_run


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        page.wait_for_timeout(130)  # faster keys are taken for a barcode


def on_screen(page, x_px, y_px):
    """Where a pixel of the field lies."""
    script = """(svg, at) => {
      const { x, y } = new DOMPoint(...at).matrixTransform(svg.getScreenCTM());
      return [x, y];
    }"""
    return page.locator(".viewer > svg").evaluate(script, [x_px, y_px])


def test_grades_are_accepted_changed_and_undone_by_keyboard(console, page):
    folder = console.record("grades", film={})
    page.goto("#/run/grades/red-cells")
    expect(page.locator("tr[aria-current]")).to_contain_text("Target cells8.0")
    expect(page.locator(".ring")).to_have_count(160)
    expect(page.locator(".spot")).to_have_count(100)
    expect(page.locator(".histogram")).to_contain_text("7.5 to 7.75 µm: 2000")
    press(page, "Enter", "3", "a")
    expect(page.get_by_label("schistocytes 2+")).to_have_attribute("aria-pressed", "true")
    page.get_by_role("row", name="Rouleaux").locator("th").click()
    press(page, "1", "2", "Control+z")
    expect(page.locator(".saved")).to_contain_text("undid sickle cells 2+")
    grades = read_run(folder).review.film.grades
    assert {key: each.grade for key, each in grades.items() if each.grade} == {
        "target": 2,
        "stomatocyte": 3,
        "schistocyte": 2,
        "rouleaux": 1,
    }


def test_platelets_are_marked_on_a_zoomed_field_and_confirmed(console, page):
    folder = console.record("platelets", film={"platelets": 200}, blood_count=BloodCount(7))
    page.goto("#/run/platelets/platelets")
    expect(page.locator(".ring.platelet")).to_have_count(200)
    x, y = on_screen(page, 20, 20)
    page.mouse.click(x, y)
    expect(page.locator(".ring.removed")).to_have_count(1)
    press(page, "+", "+")
    x, y = on_screen(page, 500, 400)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - 80, y - 50, steps=3)
    page.mouse.up()
    page.mouse.click(x - 80, y - 50)
    expect(page.locator(".ring.added")).to_have_count(1)
    press(page, "c")
    page.get_by_role("button", name="Enter RBC").click()
    page.keyboard.type("4,5\n")
    expect(page.locator(".headline")).to_have_text("Estimate: 450 ×10⁹/L")
    expect(page.get_by_text("Confirmed, and in the report")).to_be_visible()
    run = read_run(folder)
    [(_, (x_px, y_px))] = run.review.film.added_platelets
    assert abs(x_px - 500) <= 1 and abs(y_px - 400) <= 1
    assert (run.review.film.removed_platelets, run.blood_count) == ({1}, BloodCount(7, False, 4.5))


def test_candidates_are_judged_likeliest_first_and_shown_to_the_signer(console, page):
    folder = console.record("candidates", ["neutrophil"] * 10, film={"candidates": 20})
    page.goto("#/run/candidates/parasites")
    expect(page.locator(".headline")).to_have_text("20 candidates among 2,000 red cells")
    expect(page.locator("nav a.flagged")).to_have_text("Parasites")
    press(page, "p", "i")
    page.get_by_role("button", name="Dismiss the other 18").click()
    page.get_by_role("button", name="Dismiss them").click()
    expect(page.locator(".spot.dismissed")).to_have_count(18)
    page.get_by_role("button", name="Sign…").click()
    expect(page.locator("dialog")).to_contain_text(
        "Platelets: not assessedParasites: Parasites in 1 red cell"
    )
    verdicts = read_run(folder).review.film.verdicts
    assert (verdicts[20], verdicts[19], verdicts[1]) == ("parasite", "inclusion", "dismissed")


def test_a_run_without_a_film_says_why_on_each_tab(console, page):
    console.record("no-film")
    for tab in ("red-cells", "platelets", "parasites"):
        page.goto(f"#/run/no-film/{tab}")
        expect(page.locator(".film")).to_contain_text("Not assessed: no sharp field")
        press(page, "ArrowRight", "ArrowDown", "+", "Enter")
