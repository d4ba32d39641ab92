import pytest

from roofline import InputError
from roofline.io.csv import MAX_CSV_BYTES, read_csv


@pytest.fixture
def read_latencies(tmp_path):
    def write_and_read_csv(content, file_name="table.csv"):
        (tmp_path / file_name).write_bytes(content.encode() if isinstance(content, str) else content)
        table = read_csv(tmp_path / file_name, {"model": ("name",), "latency_ms": ()}, ["model"])
        return [(row.get_text("model"), row.parse_number("latency_ms", "ms")) for row in table.rows]

    return write_and_read_csv


@pytest.mark.parametrize(
    "content",
    [
        "model,latency_ms\na,1234.5\nb,\n",
        "\ufeffModel;Latency (ms)\r\na;1234,5\r\nb;n/a\r\n",
        "Timings, March\n\nNAME\tLATENCY MS\n a \t1 234.5 ms\n\t\nb\t-\n",
        'sep=,\n,model,latency_ms,\n,a,"1,234.5",\n,model,latency_ms,\n,b\n',
        "model|latency_ms\ra|'1.2345E3\rb|?",
    ],
)
def test_read_csv_accepts_spreadsheet_exports(read_latencies, content):
    assert read_latencies(content) == [("a", 1234.5), ("b", None)]


def test_read_csv_infers_decimal_mark_from_other_cells(read_latencies):
    assert read_latencies("model;latency_ms\na;1.234\nb;2,5")[0] == ("a", 1234)
    assert read_latencies("model;latency_ms\na;1.234\nb;2.5")[0] == ("a", 1.234)


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("model;latency_ms\na;1,234", "line 2: .* may be 1.2340 or 1234"),
        ("model,latency_ms\na,12,5", "line 2: has 3 cells"),
        ("model,latency_ms\na,fast", "line 2: .* not a number"),
        ("model,latency_ms\na,1e999", "not a number"),
        ("model,latency_ms,Latency (ms)\na,1,2", "two columns"),
        ("a,1\nb,2", "no header row names 'model'"),
        ("model,latency_ms".encode("utf-16"), "not UTF-8"),
    ],
)
def test_read_csv_names_cause_of_invalid_input(read_latencies, content, expected_message):
    with pytest.raises(InputError, match=expected_message):
        read_latencies(content)


def test_read_csv_rejects_workbook_and_oversized_file(read_latencies):
    with pytest.raises(InputError, match="Save the sheet as CSV"):
        read_latencies(b"PK", "table.xlsx")
    with pytest.raises(InputError, match="larger than the limit"):
        read_latencies("," * (MAX_CSV_BYTES + 1))
