"""The Markdown that docs/performance.md holds."""

from collections.abc import Iterator
from statistics import median

from cases import DEFAULTS, EQUAL_PRECISION, INT8, TAPETUM, TITLES, Heat
from report import Accuracy, Race, Report, Timing, describe_machine, format_ms, leads

# The accuracy gate, as in `tapetum compare`.
LEAST_MASK_IOU = 0.99
MOST_MIOU_CHANGE = 0.003

Section = Iterator[str]
"""Its heading, paragraphs and tables; nothing if it was not measured."""


def table(headings: list[str], rows: list[list[str]], labels: int = 1) -> str:
    rule = ["---"] * labels + ["--:"] * (len(headings) - labels)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [headings, rule, *rows])


def races_of(report: Report, *heats: Heat) -> list[Race]:
    return [race for race in report["races"] if race["heat"] in [heat.name for heat in heats]]


def format_timing(timing: Timing | None) -> str:
    if timing is None:
        return ""
    samples = timing["samples_ms"]
    return f"{format_ms(median(samples))} / {format_ms(min(samples))} ({timing['peak_mib']:,.0f})"


def format_lead(race: Race) -> str:
    return " / ".join(f"{lead:.2f}" for lead in leads(race))


def accuracy_cells(accuracy: Accuracy | None) -> list[str]:
    if accuracy is None:
        return ["", "", ""]
    change = accuracy["miou"] - accuracy["fp32_miou"]
    passed = accuracy["mask_iou"] >= LEAST_MASK_IOU and abs(change) <= MOST_MIOU_CHANGE
    miou = f"{accuracy['miou']:.4f} ({change:+.4f})"
    return [f"{accuracy['mask_iou']:.4f}", miou, "passes" if passed else "fails"]


def equal_precision(report: Report) -> Section:
    if races := races_of(report, *EQUAL_PRECISION):
        yield "### At equal precision"
        rows = []
        for race in races:
            cells = [format_timing(race["timings"].get(name)) for name in TITLES]
            rows.append([race["case"], race["heat"], *cells, format_lead(race)])
        yield table(["Case", "Precision", *TITLES.values(), "Faster peer / Tapetum"], rows, 2)
        yield (
            "ONNX Runtime has no bf16 on a CPU. After an image's first click, Tapetum's decoder "
            "keeps what depends only on the image; the peers compute it again for every click."
        )


def standings(report: Report, heat: Heat, title: str, note: str) -> Section:
    for race in races_of(report, heat):
        scores = report["accuracy"].get(heat.name, {})
        headings = ["Runtime", "Precision", race["case"]]
        headings += ["IoU with fp32's masks", "mIoU (change)", "Gate"] if scores else []
        rows = []
        for name, timing in race["timings"].items():
            row = [TITLES[name], timing["precision"], format_timing(timing)]
            rows.append(row + accuracy_cells(scores.get(name)) if scores else row)
        yield f"### {title}"
        yield table(headings, rows, 2)
        yield f"Faster peer / Tapetum: {format_lead(race)}. {note}".strip()
        if scores:
            yield (
                f"Accuracy is for the boxes of {scores[TAPETUM]['objects']} objects. The gate asks "
                f"for an IoU of {LEAST_MASK_IOU} with fp32's masks, and for an mIoU against the "
                f"labels within {MOST_MIOU_CHANGE} of fp32's."
            )
        else:
            yield "Accuracy was skipped: it needs a COCO file, given with `--dataset FILE`."


def defaults(report: Report) -> Section:
    return standings(report, DEFAULTS, "With everyone's default settings", "")


def int8(report: Report) -> Section:
    note = (
        "ONNX Runtime has its dynamic quantisation of the linears, with a scale for each channel. "
        "OpenVINO has NNCF's post-training quantisation for transformers, calibrated on five "
        "other photos. Both are scored with an fp32 decoder, and Tapetum with its own."
    )
    return standings(report, INT8, "In int8", note)


def limit_row(race: Race) -> list[str]:
    gflop, peak = race["gflop"], race["peak_gflops"]
    ours = race["timings"][TAPETUM]
    best_ms = min(ours["samples_ms"])
    rate = 1000 * gflop / best_ms
    times = [format_ms(best_ms), format_ms(1000 * gflop / peak)]
    rates = [f"{rate:,.0f}", f"{peak:,.0f}", f"{rate / peak:.0%}"]
    return [race["case"], ours["precision"], f"{gflop:,.1f}", *times, *rates]


def limits(report: Report) -> Section:
    if races := races_of(report, *EQUAL_PRECISION, INT8):
        yield "### Beside the limit"
        headings = ["Case", "Precision", "GFLOP", "Best ms", "ms at peak", "GFLOP/s", "Peak"]
        yield table([*headings, "Share of peak"], [limit_row(race) for race in races], 2)
        yield (
            "GFLOP counts the products that Tapetum computes, and so no work that it avoids. The "
            "peak is measured between the rounds. In int8, only the linears can use that peak."
        )


def start(report: Report) -> Section:
    rows = []
    for one in report["starts"]:
        cold, warm = min(one["cold_ms"]), min(one["warm_ms"])
        rows.append([one["setting"], format_ms(cold), format_ms(warm), f"{cold - warm:,.0f}"])
    if rows:
        yield "### From a standing start"
        yield table(["Setting", "New process, ms", "Warm call, ms", "Difference"], rows)
        yield (
            f"Best of {len(report['starts'][0]['cold_ms'])}. A new process loads the default "
            "model, whose file the system has cached, and ends with the mask written as a PNG. "
            "A warm call goes from a JPEG's file to the mask for one click."
        )


def threads(report: Report) -> Section:
    rows = []
    for one in report["scaling"]:
        alone, paired = min(one["one_thread_ms"]), min(one["two_threads_ms"])
        times = [format_ms(alone), format_ms(paired), f"{alone / paired:.2f}"]
        rows.append([one["setting"], *times, "identical" if one["identical"] else "DIFFERENT"])
    if rows:
        yield "### Two threads against one"
        headings = ["One thread, ms", "Two threads, ms", "Ratio", "Masks, scores and logits"]
        yield table(["Setting", *headings], rows)
        yield "The best warm call of each."


def photo(report: Report) -> Section:
    stages = ["decode", "preprocess", "forward", "postprocess", "total"]
    rows = [
        [one["setting"], *(format_ms(one["timing_ms"][stage]) for stage in stages)]
        for one in report["photos"]
    ]
    if rows:
        yield "### A 12-megapixel JPEG"
        yield table(["Setting", *(f"`{stage}`" for stage in stages)], rows)
        yield (
            "The best warm call's `timing_ms`. The photo is a small one enlarged, which has less "
            "detail to decode than a camera's."
        )


def exports(report: Report) -> Section:
    rows = []
    checkpoints: dict[str, list[float]] = {}
    for one in report["exports"]:
        encoder, decoder = best = [min(samples) for samples in one["samples_ms"].values()]
        share = sum(best) / sum(checkpoints.setdefault(one["model"], best))
        times = [format_ms(encoder), format_ms(decoder), f"{share:.2f}"]
        rows.append([one["model"], one["title"], *times])
    if rows:
        yield "### ONNX exports beside their checkpoints"
        headings = ["Model", "From", "Encoder, ms", "Decoder, ms", "Both / checkpoint's"]
        yield table(headings, rows, 2)
        yield "The best call of each, computed in fp32."


def kernels(report: Report) -> Section:
    if report["kernels"]:
        yield "### Kernels"
        yield report["kernels"].strip()


def markdown(report: Report) -> str:
    versions = ", ".join(f"{TITLES[name]} {number}" for name, number in report["versions"].items())
    preamble = f"{describe_machine(report)}. {versions}."
    if report["races"]:
        preamble += "\nMedian / best milliseconds (peak MiB); "
        preamble += f"interleaved rounds: {report['rounds']}."
    sections = [equal_precision, defaults, int8, limits, start, threads, photo, exports, kernels]
    return "\n\n".join([preamble, *(block for section in sections for block in section(report))])
