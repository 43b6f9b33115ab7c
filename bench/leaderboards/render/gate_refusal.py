"""The reports of a gate that could not compare its boards, so that CI still shows a failure."""

from xml.etree import ElementTree

from bench.leaderboards.render.escaping import markdown, one_line


def pull_request_summary(cause: str) -> str:
    """Return the refusal as Markdown."""
    return f"## Gate failed. The boards could not be compared.\n\n{markdown(cause)}\n"


def junit(cause: str) -> str:
    """Return the refusal as JUnit XML, with one test case that has an error."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", name="bench gate", tests="1", failures="0", errors="1", skipped="0"
    )
    case = ElementTree.SubElement(suite, "testcase", classname="gate", name="comparison")
    ElementTree.SubElement(case, "error", message=one_line(cause))
    ElementTree.indent(root)
    xml: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return xml.decode() + "\n"
