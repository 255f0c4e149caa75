import io

import pytest
from pypdf import PdfWriter
from pypdf.generic import ArrayObject, DecodedStreamObject, DictionaryObject, NameObject, NumberObject, TextStringObject

from workbench.errors import ToolError


def entries(**values):
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})


def pdf(*texts, password=None):
    writer = PdfWriter()
    for text in texts:
        page = writer.add_blank_page(200, 200)
        font = entries(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
        page[NameObject("/Resources")] = entries(Font=entries(F1=font))
        content = DecodedStreamObject()
        content.set_data(f"BT /F1 12 Tf ({text}) Tj ET".encode())
        page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("pages", "numbers"), [("", [1, 2, 3]), ("1-2, 3", [1, 2, 3]), (2.0, [2]), ([3, 1], [3, 1]), ("2-", [2, 3])]
)
async def test_pages_come_under_headings(site, pages, numbers):
    site.write("a.pdf", pdf("text 1", "text 2", "text 3"))
    expected = "\n\n".join(f"[page {number}]\ntext {number}" for number in numbers)
    assert await site.call("read_pdf", path="a.pdf", pages=pages) == expected


async def test_a_cut_says_how_to_go_on(site):
    site.write("a.pdf", pdf("first", "second", "third"))
    text = await site.call("read_pdf", path="a.pdf", max_chars=8)
    assert "[page 2]\nsec\n" in text and 'pages="2-"' in text and "third" not in text


@pytest.mark.parametrize(
    ("content", "pages", "message"),
    [
        (b"", "", "damaged"),
        (b"plain text", "", "not a PDF"),
        (pdf("a")[:200], "", "damaged"),
        (pdf("a", password="secret"), "", "encrypted"),
        (pdf(""), "", "no text"),
        (pdf("a", "b"), "1-999999999", "from 1 to 2"),
        (pdf("a", "b"), "2-1", "from 1 to 2"),
        (pdf("a"), "first", "1-3,5"),
    ],
    ids=["empty", "text", "cut", "encrypted", "blank", "beyond", "backwards", "word"],
)
async def test_what_cannot_be_read_says_why_and_logs_nothing(site, caplog, content, pages, message):
    site.write("a.pdf", content)
    with pytest.raises(ToolError, match=message):
        await site.call("read_pdf", path="a.pdf", pages=pages)
    assert not caplog.records


async def test_a_file_that_is_encrypted_without_a_password_opens(site):
    writer = PdfWriter(io.BytesIO(pdf("open to all")))
    writer.encrypt("", "owner", algorithm="AES-256")
    writer.write(file := io.BytesIO())
    site.write("a.pdf", file.getvalue())
    assert await site.call("read_pdf", path="a.pdf") == "[page 1]\nopen to all"


async def test_ligatures_are_spelt_out_and_a_forms_values_stand_on_their_page(site):
    writer = PdfWriter(io.BytesIO(pdf("\\256ne", "Form")))
    writer.pages[0]["/Resources"]["/Font"]["/F1"][NameObject("/Encoding")] = NameObject("/StandardEncoding")
    name, text = NameObject, TextStringObject
    fields = [
        entries(Parent=entries(FT=name("/Tx"), T=text("Town"), V=text("Tartu, 10 m²"))),
        entries(FT=name("/Btn"), T=text("c1"), TU=text("Urgent"), V=name("/Yes")),
        entries(FT=name("/Btn"), T=text("Paid"), V=name("/Off")),
        entries(
            FT=name("/Ch"), T=text("Land"), V=text("EE"), Opt=ArrayObject([ArrayObject([text("EE"), text("Estonia")])])
        ),
        entries(FT=name("/Tx"), T=text("Hidden"), V=text("unseen"), F=NumberObject(2)),
        entries(FT=name("/Tx"), T=text("Blank")),
    ]
    for field in fields:
        field[name("/Subtype")] = name("/Widget")
    writer.pages[1][name("/Annots")] = ArrayObject(fields)
    writer.write(file := io.BytesIO())
    site.write("a.pdf", file.getvalue())
    assert await site.call("read_pdf", path="a.pdf") == (
        "[page 1]\nfine\n\n[page 2]\nForm\n[Filled in on this page]\n"
        "Town: Tartu, 10 m²\nUrgent: Yes\nPaid: (not ticked)\nLand: Estonia"
    )
