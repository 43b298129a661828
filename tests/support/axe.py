"""Accessibility checks by axe-core."""

from axe_playwright_python.sync_playwright import Axe


def serious_findings(page):
    """One line for each element of the page that breaks a rule that axe rates serious or critical."""
    # A sandboxed frame runs no script, so axe would wait for it to answer.
    violations = Axe().run(page, options={"resultTypes": ["violations"], "iframes": False}).response["violations"]
    return [
        f"{rule['id']}: {node['html'][:200]}"
        for rule in violations
        if rule["impact"] in ("serious", "critical")
        for node in rule["nodes"]
    ]
