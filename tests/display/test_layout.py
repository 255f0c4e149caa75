import unicodedata
from itertools import combinations

from hypothesis import example, given
from hypothesis import strategies as st
from rich.cells import cell_len

from workbench.display.drawing import Box, Diagram, Link, Mark, lay_out, paint

STEPS = {"UP": (0, -1), "DOWN": (0, 1), "LEFT": (-1, 0), "RIGHT": (1, 0)}
HEADS = {"▲": "UP", "▼": "DOWN", "◀": "LEFT", "▶": "RIGHT"}
NAMES = ["a", "review", "分類する", "🙂 ok", "cafe\u0301", "a rather long name"]

# Two of its lines swap columns, so one has to step aside.
TANGLE = Diagram(
    tuple(Box(name, name) for name in "0123"),
    tuple(Link(n, a, b, back=a > b) for n, (a, b) in enumerate(["03", "13", "21", "20"])),
)


@st.composite
def diagrams(draw):
    size = draw(st.integers(1, 8))
    boxes = tuple(
        Box(f"n{n}", draw(st.sampled_from(NAMES)), draw(st.sampled_from([0, 2, 5])), draw(st.integers(0, 5)) == 5)
        for n in range(size)
    )
    ids = st.sampled_from([box.id for box in boxes])
    rows = st.tuples(ids, ids, st.sampled_from(["", "", "", *NAMES]), st.booleans())
    links = draw(st.lists(rows, min_size=size - 1, max_size=16))
    diagram = Diagram(boxes, tuple(Link(number, *link) for number, link in enumerate(links)))
    return diagram.slimmed() if draw(st.booleans()) else diagram


def screen(lines):
    """The segment and character in each cell."""
    cells = {}
    for y, line in enumerate(lines):
        x = 0
        for segment in line:
            width = cell_len(segment.text)
            for step in range(width):
                cells[x + step, y] = (segment, segment.text[step] if len(segment.text) == width else "?")
            x += width
    return cells


def heavy_arms(character):
    arms, heavy = set(), False
    name = unicodedata.name(character).replace("VERTICAL", "UP DOWN").replace("HORIZONTAL", "LEFT RIGHT")
    for part in name.split(" AND "):
        heavy = "HEAVY" in part or (heavy and "LIGHT" not in part)
        arms |= {word for word in part.split() if heavy and word in STEPS}
    return arms


def follow(layout, link):
    """Read the picture as a person would: from the only solid arrowhead back along the heavy line."""
    states = dict.fromkeys(range(16), "ruled_out") | {link.id: "fired"}
    cells = screen(paint(layout, states=states))
    [((x, y), head)] = [(place, character) for place, (_, character) in cells.items() if character in HEADS]
    dx, dy = STEPS[HEADS[head]]
    target = cells[x + dx, y + dy][0].owner
    dx, dy = -dx, -dy
    while True:
        x, y = x + dx, y + dy
        segment, character = cells[x, y]
        if isinstance(segment.owner, str):
            return segment.owner, target
        if segment.role == "fired":
            [(dx, dy)] = {STEPS[arm] for arm in heavy_arms(character)} - {(-dx, -dy)}
        elif segment.role == "label":
            assert segment.owner == {link.id}
        else:
            assert (character, dy) == ("┆", 0), "only a crossing may interrupt a line"


@given(diagrams())
@example(TANGLE)
def test_every_link_can_be_followed_by_eye(diagram):
    layout = lay_out(diagram)
    for link in diagram.links:
        assert follow(layout, link) == (link.source, link.target)


@given(diagrams())
def test_nothing_covers_anything_else(diagram):
    layout = lay_out(diagram)
    lines = paint(layout)
    cells = screen(lines)
    assert max(x for x, _ in cells) + 1 == layout.width
    for (x, y), (segment, _) in cells.items():
        inside = [box for box, place in layout.boxes.items() if place.holds(x, y)]
        assert inside == ([segment.owner] if isinstance(segment.owner, str) else [])
    segments = [segment for line in lines for segment in line]
    assert {s.owner: s.text for s in segments if s.role == "name"} == {box.id: box.label for box in diagram.boxes}
    labels = {s.owner: s.text for s in segments if s.role == "label"}
    assert labels == {frozenset([link.id]): link.label for link in diagram.links if link.label}


@given(diagrams())
def test_links_share_a_line_only_if_they_share_an_end(diagram):
    for owner in {segment.owner for line in paint(lay_out(diagram)) for segment in line}:
        if isinstance(owner, frozenset):
            for one, other in combinations([diagram.links[link] for link in owner], 2):
                assert one.source == other.source or one.target == other.target


@given(diagrams(), st.sampled_from(["", "×2", "312/400", "100000/100000"]))
def test_marks_never_move_anything(diagram, badge):
    layout = lay_out(diagram)
    marked = paint(layout, {box.id: Mark("✓", badge) for box in diagram.boxes})
    owners = [{place: segment.owner for place, (segment, _) in screen(p).items()} for p in (marked, paint(layout))]
    assert owners[0] == owners[1]


def test_the_three_states_differ_without_colour():
    layout = lay_out(Diagram((Box("a", "a"), Box("b", "b")), (Link(0, "a", "b"),)))
    drawn = {
        state: "".join(s.text for line in paint(layout, states={0: state}) for s in line if s.role == state)
        for state in ("fired", "undecided", "ruled_out")
    }
    assert drawn == {"fired": "┃▼", "undecided": "│▼", "ruled_out": "┆▽"}


def test_a_cell_names_its_owner():
    layout = lay_out(Diagram((Box("a", "a"), Box("b", "b")), (Link(7, "a", "b", "yes"),)))
    assert [layout.owner_at(2, y) for y in (1, 3, 4, 7, 99)] == ["a", {7}, {7}, "b", None]


def test_a_long_chain_is_one_column_and_can_be_painted_in_part():
    boxes = tuple(Box(str(n), "step") for n in range(1000))
    layout = lay_out(Diagram(boxes, tuple(Link(n, str(n), str(n + 1)) for n in range(999))))
    assert {place.x for place in layout.boxes.values()} == {0}
    top = layout.boxes["500"].y
    assert {s.owner for line in paint(layout, rows=slice(top, top + 3)) for s in line} == {"500"}


def test_an_empty_diagram_is_empty():
    assert paint(lay_out(Diagram(()))) == []
