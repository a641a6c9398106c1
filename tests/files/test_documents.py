import sys

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from pytest_sopbench.core.clauses import clauses_of
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.files.documents import read_procedure
from pytest_sopbench.files.text import Decoder

NUMBERING = """
<w:abstractNum w:abstractNumId="90">
  <w:lvl w:ilvl="0"><w:start w:val="1"/><w:numFmt w:val="decimal"/><w:lvlText w:val="%1"/></w:lvl>
  <w:lvl w:ilvl="1"><w:start w:val="1"/><w:numFmt w:val="decimal"/><w:lvlText w:val="%1.%2"/></w:lvl>
  <w:lvl w:ilvl="2"><w:start w:val="4"/><w:numFmt w:val="lowerRoman"/><w:lvlText w:val="(%3)"/></w:lvl>
</w:abstractNum>
<w:num w:numId="90"><w:abstractNumId w:val="90"/></w:num>
<w:num w:numId="91"><w:abstractNumId w:val="90"/>
  <w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride></w:num>
"""


def run(text, form=""):
    return f'<w:r><w:rPr>{form}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def item(text, depth=0, number=90):
    numbered = f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{number}"/></w:numPr>'
    return f"<w:p><w:pPr>{numbered}</w:pPr>{run(text)}</w:p>"


def word(tmp_path, *blocks, document=None):
    document = document or docx.Document()
    for parent, xml in ((document.part.numbering_part.element, NUMBERING), (document.element.body, blocks)):
        parent.extend(parse_xml(f"<w:body {nsdecls('w')}>{''.join(xml)}</w:body>"))
    document.save(tmp_path / "sop.docx")
    return read_procedure(tmp_path / "sop.docx")


def pdf(tmp_path, *pages, decoder=None):
    """Each page is a list of (size, x, y, text)."""
    writer = PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    for lines in pages:
        page, content = writer.add_blank_page(600, 800), ContentStream(None, None)
        page["/Resources"][NameObject("/Font")] = DictionaryObject({NameObject("/F"): font})
        content.set_data("".join("BT /F {} Tf {} {} Td ({}) Tj ET\n".format(*it) for it in lines).encode())
        page.replace_contents(content)
    writer.write(tmp_path / "sop.pdf")
    return read_procedure(tmp_path / "sop.pdf", decoder)


def test_word_styles_give_headings_numbers_and_tables(tmp_path):
    document = docx.Document()
    document.add_heading("Refunds", 0)
    document.add_paragraph("1 Steps\t2", document.styles.add_style("toc 1", 1))
    document.add_heading("Steps", 1)
    document.add_paragraph("Look.", "List Number")
    document.add_paragraph("Kindly.", "List Bullet")
    document.add_paragraph("Decide.", "List Number")
    table = document.add_table(3, 2)
    table.cell(1, 0).merge(table.cell(2, 0))
    for place, text in {(0, 0): "Tier", (0, 1): "Limit", (1, 0): "a|b", (1, 1): "5", (2, 1): "6\n7"}.items():
        table.cell(*place).text = text
    assert word(tmp_path, document=document) == (
        "# Refunds\n\n## Steps\n\n1. Look.\n\n- Kindly.\n\n2. Decide.\n\n"
        "| Tier | Limit |\n| --- | --- |\n| a\\|b | 5 |\n| a\\|b | 6<br>7 |\n"
    )


def test_word_counts_levels_and_restarts(tmp_path):
    items = item("A"), item("B", 1), item("C", 2), item("D", 2), item("E"), item("F", 1), item("G", 0, 91)
    lines = word(tmp_path, *items, item("H", 0, 91), item("I", 0, 0)).strip().split("\n\n")
    assert list(map(str.strip, lines)) == [
        *("1. A", "1.1 B", "(iv) C", "(v) D", "2. E", "2.1 F", "1. G", "2. H", "I")
    ]


def test_word_numbers_in_a_table_of_steps_are_clauses(tmp_path):
    rows = [(f"<w:p>{run('Step')}</w:p>", "Action"), (item(""), "Look"), (item(""), "Decide")]
    table = "".join(f"<w:tr><w:tc>{a}</w:tc><w:tc><w:p>{run(b)}</w:p></w:tc></w:tr>" for a, b in rows)
    assert [clause.id for clause in clauses_of(word(tmp_path, f"<w:tbl>{table}</w:tbl>"))] == ["1", "2"]


def test_word_reads_as_it_is_shown(tmp_path):
    pieces = (
        f"<w:hyperlink>{run('Up to ')}</w:hyperlink><w:del>{run('5')}</w:del><w:ins>{run('10')}</w:ins>",
        run("3", '<w:vertAlign w:val="superscript"/>'),
        run("secret", "<w:vanish/>"),
        '<w:r><w:sym w:font="Symbol" w:char="F0B3"/></w:r>',
        run("old", "<w:strike/>"),
    )
    text = word(tmp_path, f"<w:sdt><w:sdtContent><w:p>{''.join(pieces)}</w:p></w:sdtContent></w:sdt>")
    assert text == "Up to 10<sup>3</sup>≥~~old~~\n"


def test_pdf_keeps_headings_steps_and_tables_and_drops_margins(tmp_path):
    table = [(10, 50, 640, "Tier"), (10, 200, 640, "Limit"), (10, 50, 628, "gold"), (10, 200, 628, "50")]
    first = [(18, 50, 700, "Refunds"), (10, 50, 670, "1. Look up the order that the customer names."), *table]
    second = [(10, 50, 700, "2. Decide.")]
    margins = [[(10, 50, 780, "Internal use"), (10, 50, 30, f"Page {n} of 2")] for n in (1, 2)]
    lines = pdf(tmp_path, first + margins[0], second + margins[1]).split("\n")
    assert list(filter(None, lines)) == [
        *("# Refunds", "1. Look up the order that the customer names."),
        *("| Tier | Limit |", "| --- | --- |", "| gold | 50 |", "2. Decide."),
    ]


def test_a_scan_is_refused(tmp_path):
    with pytest.raises(SuiteError, match=r"sop\.pdf holds pictures and no text.*OCR"):
        pdf(tmp_path, [])


def test_text_saved_on_windows(tmp_path):
    (tmp_path / "sop.txt").write_bytes("1. Café \r\n2. Stop\r\n".encode("utf-16"))
    assert read_procedure(tmp_path / "sop.txt") == "1. Café\n2. Stop\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.doc", b"\xd0\xcf\x11\xe0...", "old Word file.*save it as .docx"),
        ("a.rtf", b"{\\rtf1 a}", "Rich Text"),
        ("a.docx", b"PK\x03\x04 cut short", "cannot be read as a Word document"),
        ("a.docx", b"", "damaged"),
        ("a.pdf", b"%PDF-1.7 cut short", "cannot be read as a PDF"),
        ("a.md", b" \n", "holds no text"),
    ],
)
def test_what_cannot_be_read_says_why(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SuiteError, match=message):
        read_procedure(tmp_path / name)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdf", None)
    monkeypatch.delitem(sys.modules, "pytest_sopbench.files.pdf", raising=False)
    (tmp_path / "a.pdf").write_bytes(b"%PDF-1.7")
    with pytest.raises(SuiteError, match=r"needs pypdf.*pytest-sopbench\[documents\]"):
        read_procedure(tmp_path / "a.pdf")


def test_word_headings_made_of_bold_larger_type(tmp_path):
    lines = [
        run("Refunds", '<w:b/><w:sz w:val="36"/>'),
        run("1. ", '<w:b/><w:sz w:val="28"/>') + run("Check", '<w:b/><w:sz w:val="28"/>'),
        run("Look up the order that the customer names."),
        run("Never guess.", "<w:b/>"),
        run("Ask", '<w:b/><w:sz w:val="28"/>') + run(" first."),
        run("Thanks", '<w:b w:val="0"/><w:sz w:val="28"/>'),
    ]
    assert word(tmp_path, *(f"<w:p>{line}</w:p>" for line in lines)).split("\n\n") == [
        *("## Refunds", "### 1. Check", "Look up the order that the customer names."),
        *("Never guess.", "Ask first.", "Thanks\n"),
    ]


def test_word_joins_paragraphs_at_a_deleted_mark(tmp_path):
    def running_on(text):
        return item(text).replace("</w:pPr>", "<w:rPr><w:del/></w:rPr></w:pPr>")

    text = word(tmp_path, running_on("Refund "), running_on("up to "), item("50."), item("Close."))
    assert text == "1. Refund up to 50.\n\n2. Close.\n"


@pytest.mark.parametrize(
    ("font", "stored", "shown"),
    [
        ("Symbol", "\uf0b3\uf020\uf035", "≥ 5"),
        ("Symbol", "£ 5 m", "≤ 5 µ"),
        ("Wingdings", "\uf0fc", "✓"),
        ("Webdings", "\uf0b3", "\ufffd"),
        ("Arial", "£ 5 m³", "£ 5 m³"),
    ],
)
def test_word_text_in_a_font_of_symbols(tmp_path, font, stored, shown):
    text = run(stored, f'<w:rFonts w:ascii="{font}" w:hAnsi="{font}"/>')
    assert word(tmp_path, f"<w:p>{text}</w:p>") == f"{shown}\n"


STEPS = [f"{number}. Check one more part of the order." for number in range(1, 9)]
COLUMNS = [(10, 50 + 270 * (at // 4), 700 - 14 * (at % 4), step) for at, step in enumerate(STEPS)]


def test_pdf_columns_are_read_in_order(tmp_path):
    decoder = Decoder()
    text = pdf(tmp_path, [(18, 50, 740, "Refunds"), *COLUMNS], decoder=decoder)
    assert list(filter(None, text.split("\n"))) == ["# Refunds", *STEPS]
    assert "page 1: text side by side was read as columns" in decoder.notes[tmp_path / "sop.pdf"]


def test_pdf_prose_drawn_as_a_table_gets_a_note(tmp_path):
    decoder = Decoder()
    pdf(tmp_path, sorted(COLUMNS, key=lambda line: -line[2]), decoder=decoder)
    assert "was read as a table" in decoder.notes[tmp_path / "sop.pdf"]


def test_pdf_table_drawn_a_column_at_a_time_stays_a_table(tmp_path):
    decoder = Decoder()
    cells = [(10, x, 700 - 14 * row, f"c{x}r{row}") for x in (50, 300) for row in range(4)]
    assert "| c50r3 | c300r3 |" in pdf(tmp_path, cells, decoder=decoder)
    assert decoder.notes == {}
