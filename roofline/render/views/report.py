from roofline.render.document import Block, create_warnings
from roofline.render.report.writer import Report
from roofline.render.verdicts import build_recommendation_blocks, build_verdict_blocks, leads_with_recommendation


def build_report_view(report: Report) -> list[Block]:
    blocks = build_recommendation_blocks(report) if leads_with_recommendation(report) else []
    blocks += build_verdict_blocks(report)
    document_path, *chart_paths = report.files
    charts = f", and its charts as SVG and PNG in {chart_paths[0].parent}" if chart_paths else ""
    return [*blocks, *create_warnings(report.notes), f"Wrote {document_path}{charts}."]
