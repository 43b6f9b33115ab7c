"""What each label claims about the simulated state, written without looking at any phrase."""

import re

MENTIONS = {
    "A1": r"b?dr|(diabetic )?retinopathy",
    "A2": r"npdr|non-?proliferative (diabetic )?retinopathy",
    "A3": r"pdr|proliferative (diabetic )?retinopathy",
    "A4": r"nv[dei]?|cnvm?|rubeosis|(choroidal )?neovascularization",
    "B1": r"(cs|d|c|csd)?me|((diabetic |cystoid )?macular )?edema",
    "C1": r"vh|vit(reous)? hem(e|orrhage)",
    "C2": r"[tr]?rd|(retinal )?detachment",
    "C3": r"nvg|neovascular glaucoma",
    "D1": r"anti[- ]?vegf|iv[ae]|avastin|eylea|lucentis|vabysmo|aflibercept|"
    r"bevacizumab|ranibizumab|faricimab",
    "D2": r"prp|panretinal photocoagulation|scatter laser",
    "D3": r"(focal|grid|focal/grid) laser",
    "D4": r"ozurdex|ivta|triesence|dexamethasone implant|intravitreal triamcinolone",
    "E1": r"ppv|sbp|(pars plana )?vitrectomy|(scleral )?buckle|(pneumatic |laser )?retinopexy|"
    r"(endo)?laser",
    "E2": r"trab(eculectomy)?|tube( shunt)?|ahmed( valve)?|baerveldt|istent|hydrus|goniotomy|"
    r"(glaucoma|filtering) surgery",
    "F1": r"diabet(ic|es( mellitus)?)|dm(1|2|ii)?|t[12]dm",
    "G1": r"nephropathy|ckd|chronic kidney disease",
    "G2": r"(poly)?neuropathy",
    "G3": r"mi|nstemi|heart attack|myocardial infarction",
    "G4": r"stroke|cva",
}
CODES = {
    "A1": r"E1[013]\.9",
    "A2": r"E1[013]\.3[234]\d\d",
    "A3": r"E1[013]\.35\d\d",
    "A4": r"H35\.32\d\d|H44\.2A\d",
    "B1": r"E1[013]\.3\d[19]\d|H34\.8[13]\d0|H59\.03\d",
    "C1": r"H43\.1\d",
    "C2": r"H33\.(0\d\d|4\d)|E1[013]\.35[23]\d",
    "C3": r"H40\..+",
    "F1": r"E1[013]\..+",
    "G1": r"E1[013]\.(9|21)",
    "G2": r"E1[013]\.(9|42)",
    "G3": r"E1[013]\.9",
    "G4": r"E1[013]\.9",
}
COMPLICATIONS = {"G1": "nephropathy", "G2": "neuropathy", "G3": "infarct", "G4": "stroke"}
TREATMENTS = {
    "D1": ["vegf"],
    "D2": ["prp"],
    "D3": ["focal"],
    "D4": ["steroid"],
    "E1": ["ppv", "pexy"],
    "E2": ["filter"],
}


def is_code(note, span):
    return note.text.endswith("[[", 0, span.start)


def is_mention(note, span):
    words = note.text[span.start : span.end]
    if is_code(note, span):
        return bool(re.fullmatch(CODES[span.concept], words))
    return bool(re.fullmatch(MENTIONS[span.concept], words.lower()))


def has(facts, fact, *values):
    value = facts.get(fact, "none")
    return value in values if values else value != "none"


def agrees(span, visit):
    label = dict(span.attributes)
    if "temporality" not in label:
        return not label.keys() - {"valid"}
    if span.concept == "F1":
        return _diabetes_agrees(label, visit.patient)
    if span.concept in COMPLICATIONS:
        affirmed = label["temporality"] in ("Present", "History of") and not label["negated"]
        return has(visit.patient, COMPLICATIONS[span.concept]) == affirmed
    check = _treatment_agrees if span.concept in TREATMENTS else _finding_agrees
    right, left = (check(span.concept, label, eye) for eye in (visit.right, visit.left))
    sides = {"OD": right, "OS": left, "OU": right and left, None: right or left}
    return sides[label.get("laterality")]


def _diabetes_agrees(label, patient):
    if label["type"] == "Gestational":
        return has(patient, "gestational") and label["temporality"] == "Resolved"
    return has(
        patient, "dm", {"Type I": "type1", "Type II": "type2", "Other": "other"}[label["type"]]
    )


def _treatment_agrees(concept, label, eye):
    kind = label.get("type")
    if concept == "E2" and kind not in (None, eye.get("filter_kind")):
        return False
    if (
        concept == "E1"
        and kind
        and kind != ("Indication RD" if has(eye, "rd") else "Indication VH")
    ):
        return False
    done = any(has(eye, name) for name in TREATMENTS[concept])
    plans = {eye.get(f"{name}_plan", "none") for name in TREATMENTS[concept]}
    return {
        ("History of", False): done,
        ("History of", True): not done,
        ("Performed Today", False): "today" in plans,
        ("Performed Today", True): "today" not in plans,
        ("Recommended", False): bool(plans & {"advised", "today"}),
        ("Recommended", True): "declined" in plans,
        ("Considering", False): plans <= {"considered", "none"},
    }[label["temporality"], label["negated"]]


def _finding_agrees(concept, label, eye):
    statuses = _statuses(concept, label.get("type"), eye)
    if label["negated"] or label["temporality"] == "Not Present":
        return not {"active", "clearing"} & set(statuses)
    wanted = {
        "Active": {"active", "clearing"},
        "Present": {"active"},
        "Resolving": {"clearing"},
    }.get(label["temporality"], {"regressed", "inactive", "resolved", "cleared", "repaired"})
    return set(statuses) <= wanted and _type_agrees(concept, label.get("type"), eye)


def _statuses(concept, kind, eye):
    def status(fact):
        return eye.get(fact, "none")

    def active_if(condition):
        return ["active" if condition else "none"]

    if concept == "A4":
        at_site = has(eye, "nv_site", {"NVD": "disc", "NVE": "elsewhere"}.get(kind), "both")
        return {
            "Iris": [status("nvi")],
            "Iris + NVD and/or NVE": [status("nvi"), status("nv")],
            "NVD/NVE": [status("nv")],
            "NVD": [status("nv") if at_site else "none"],
            "NVE": [status("nv") if at_site else "none"],
        }.get(kind, [status("cnv")])
    return {
        "A1": active_if(has(eye, "dr")),
        "A2": active_if(has(eye, "dr", "mild", "moderate", "severe")),
        "A3": active_if(has(eye, "dr", "pdr")),
        "B1": [status("cnv" if kind == "AMD" else "edema")],
        "C1": [status("vh")],
        "C2": [status("rd")],
        "C3": active_if(has(eye, "nvg")),
    }[concept]


def _type_agrees(concept, kind, eye):
    if kind is None:
        return True
    if concept == "A2":
        return kind.lower() == eye["dr"]
    if concept == "A3":
        return kind == eye["risk"]
    if concept == "C2":
        return (kind == "TRD") == has(eye, "dr")
    if concept == "B1":
        centre = {"CI-DME": has(eye, "centre"), "Non-CI-DME": not has(eye, "centre")}
        return kind.endswith("DME") == has(eye, "dr") and centre.get(kind, True)
    return kind not in ("AMD", "Other") or (kind == "AMD") == has(eye, "drusen")


def unmarked_mentions(note):
    """Words of the free text that name a concept and lie in no span. "Dr." is a doctor."""
    words = re.compile(r"\b(?:{})\b".format("|".join(MENTIONS.values())), re.IGNORECASE)
    free = re.sub(r"(?im)^\[\[.*|\bDr\. (?=\w+)", lambda match: " " * len(match[0]), note.text)
    return [
        match[0]
        for match in words.finditer(free)
        if not any(s.start <= match.start() and match.end() <= s.end for s in note.spans)
    ]


def in_overview(note, span):
    before = note.text[: span.start]
    return before.rfind("[OVERVIEW]") > max(before.rfind("[ASSESSMENT & PLAN]"), before.rfind("[["))


def timeline_problems(visits):
    """What no real eye could do, over consecutive visits."""
    stages = ["none", "mild", "moderate", "severe", "pdr"]
    for before, visit in zip([None, *visits], visits, strict=False):
        if before and before.date >= visit.date:
            yield "time runs backwards"
        for side in ("right", "left"):
            eye = getattr(visit, side)
            yield from (cause for cause, broken in _state_checks(eye).items() if broken)
            if before is None:
                continue
            was = getattr(before, side)
            if stages.index(eye.get("dr", "none")) < stages.index(was.get("dr", "none")):
                yield "retinopathy loses a stage"
            if has(was, "lens", "implant") and not has(eye, "lens", "implant"):
                yield "a lens grows back"
            for name in ("vegf", "prp", "focal", "steroid", "ppv", "pexy", "filter"):
                planned = has(was, f"{name}_plan", "today", "advised")
                # Vitrectomy for proliferative disease includes scatter laser.
                in_theatre = name == "prp" and has(was, "ppv_plan", "advised")
                if has(eye, name) != (has(was, name) or planned) and not in_theatre:
                    yield f"the history of {name} does not follow from the last visit"


def _state_checks(eye):
    proliferative = has(eye, "dr", "pdr")
    return {
        "retinopathy without diabetes": has(eye, "dr") and not has(eye, "dm"),
        "new vessels without PDR": (has(eye, "nv") or has(eye, "nvi")) != proliferative,
        "traction without PDR": has(eye, "rd_type", "TRD") and not proliferative,
        "neovascular glaucoma without rubeosis": has(eye, "nvg") and not has(eye, "nvi"),
        "scatter laser without PDR": (has(eye, "prp") or has(eye, "prp_plan"))
        and not proliferative,
        "scatter laser through dense blood": has(eye, "prp_plan", "today")
        and has(eye, "vh", "active"),
        "an injection without a finding": has(eye, "vegf_plan")
        and not any(has(eye, finding) for finding in ("edema", "cnv", "vh", "nvi")),
        "a repair without surgery": has(eye, "rd", "repaired") and not has(eye, "ppv"),
        "type 1 diabetes without insulin": has(eye, "dm", "type1") and not has(eye, "insulin"),
        "diabetes from before birth": int(eye.get("dm_years", 0)) >= int(eye["age"]),
    }
