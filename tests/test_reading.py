"""Files as people have them give the same tables as clean ones, or a message that names the cause."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import subprocess
import sys
import threading
import zipfile
from collections import OrderedDict
from contextlib import suppress
from subprocess import PIPE
from unittest.mock import patch

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bgg_rec.data.account import Account
from bgg_rec.data.fields import RATING_FIELDS
from bgg_rec.data.matrix import rating_matrix
from bgg_rec.data.read_collection import read_collection
from bgg_rec.data.read_games import merge_games, read_games
from bgg_rec.data.read_ratings import read_ratings
from bgg_rec.data.simulate import simulate
from bgg_rec.io import delimited, files, formats
from bgg_rec.io.cells import escape_formula
from bgg_rec.io.columns import Vocabulary
from bgg_rec.notices import InputError, progress

ROWS = [("007", 13, 8.0), ("NA", 13, 6.5), ("NA", 822, 7.0), ("null", 822, 9.25)]
CLEAN = "user,game,rating\n" + "".join(f"{user},{game},{rating}\n" for user, game, rating in ROWS)
FRAME = pd.DataFrame(ROWS, columns=["user", "game", "rating"])


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "mine.dat"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def rows_of(ratings):
    return sorted(ratings[["user", "game", "rating"]].itertuples(index=False, name=None))


def lines(header, form):
    return header + "".join(form.format(u=u, g=g, r=r, n=n) for n, (u, g, r) in enumerate(ROWS))


def zipped(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


LONG_SHEET = [("Club ratings",), (), ("Member", "BGG ID", "Score"), *ROWS]
SHAPES = {
    "clean": CLEAN,
    "borthwick": lines(
        '"Compiled from boardgamegeek.com by Matt Borthwick",gameID,rating\n', "{u},{g},{r}\n"
    ),
    "kaggle": lines(",user,rating,comment,ID,name\n", '{n},{u},{r},"Good,\n""very"" good",{g},Game {g}\n'),
    "kaggle-short": lines("BGGId,Rating,Username\n", "{g},{r},{u}\n"),
    "recbole": lines("user_id:token\titem_id:token\trating:float\n", "{u}\t{g}\t{r}\n"),
    "recommend.games": lines(
        '{"bgg_user_name": "x", "bgg_id": 1, "bgg_user_owned": true}\n\n',
        '{{"bgg_id": {g}, "bgg_user_name": "{u}", "bgg_user_rating": {r}}}\n',
    ),
    "nested": json.dumps({"007": {13: 8}, "NA": {13: "6.5", 822: 7}, "null": {822: 9.25, 1: None}, "x": {}}),
    "records": FRAME.to_json(orient="records", indent=2),
    "wrapped-records": '{"ratings": ' + FRAME.to_json(orient="records") + "}",
    "pandas-json": FRAME.to_json(),
    "parquet": FRAME.to_parquet(),
    "parquet-indexed": FRAME.astype({"user": "category"}).set_index(["user", "game"]).to_parquet(),
    "xlsx": workbook(Notes=[("Read me",)], Ratings=LONG_SHEET),
    "xlsx-wide": workbook(Club=[("Player", 13, 822), ("007", 8), ("NA", 6.5, 7), ("null", None, 9.25)]),
    "wide": "Player,13,822,Average,Notes\n007,8,,8,new\nNA,6.5,7,6.75\nnull,-,9.25,9.25\nAverage,7.25,8.1,\n",
    "wide-by-game": "Our ratings\n\nID;Title;007;NA;null\n13;Catan;8;6,5\n822;Carcassonne;;7;9,25\n",
    "german-excel": "sep=;\r\n" + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n") + ";;\r\n",
    "typed": lines("Ratings\n\n USER , Game ,Rating (1-10)\n", ' {u} , "{g}", {r} \n   \n'),
    "old-mac": CLEAN.replace("\n", "\r"),
    "float-ids": lines("user|game|rating\n", "{u}|{g}.0|{r}\n"),
    "totals": CLEAN + "Total,,30.75\n",
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "bom": CLEAN.encode("utf-8-sig"),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_shape_reads_alike(save, shape, pack):
    assert rows_of(read_ratings(save(pack(save(SHAPES[shape]).read_bytes())))) == ROWS


@pytest.mark.parametrize(
    "pack",
    [
        bz2.compress,
        lzma.compress,
        lambda content: pa.compress(content, "zstd", asbytes=True),
        lambda content: zipped(**{"a/r.csv": content, "__MACOSX/a/._r.csv": "x"}),
    ],
)
def test_every_compression_reads_alike(save, pack):
    assert rows_of(read_ratings(save(pack(CLEAN.encode())))) == ROWS


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=(CLEAN,), daemon=True).start()
    assert rows_of(read_ratings(pipe)) == ROWS


@pytest.mark.parametrize(
    ("encoding", "title"),
    [
        ("cp1252", "¡Pingüinos!"),
        ("cp1252", "Tzolk’in"),
        ("cp1250", "Wsiąść do pociągu"),
        ("cp1251", "Колонизаторы"),
        ("cp932", "カタンの開拓者たち"),
        ("utf-8", "Café 🎲"),
    ],
)
def test_encodings(save, encoding, title):
    path = save(f"user,game,rating\nann,Azul,8\nbo,{title},7\n".encode(encoding))
    assert read_ratings(path).game[1] == read_ratings(path, encoding=encoding).game[1] == title


@pytest.mark.parametrize("filler", ["x" * 500, "é" * 250, "x" + "é" * 250], ids=["ascii", "even", "odd"])
def test_utf8_is_recognised_whatever_the_first_megabyte_holds(save, filler):
    text = "user,game,rating,note\n" + "".join(f"{n},Azul,8,{filler}\n" for n in range(2500))
    assert read_ratings(save(text + "1,Orléans,7,\n")).game.iloc[-1] == "Orléans"


names = st.text("abN0 ,;'\"=-\né", min_size=1, max_size=5).map(lambda text: text.strip() + "x")
triples = st.lists(st.tuples(names, st.integers(1, 4), st.floats(1, 10)), min_size=1, max_size=12)


@given(triples, st.sampled_from(",;\t"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_what_is_written_is_read_back(save, rows, separator, encoding):
    writer = csv.writer(text := io.StringIO(), delimiter=separator)
    writer.writerows([["A title,\nin two lines"], ["user", "game", "rating"]])
    writer.writerows([(escape_formula(user), game, rating) for user, game, rating in rows])
    path, account = save(text.getvalue().encode(encoding)), Account()
    ratings = read_ratings(path, account=account)
    last = {(user, game): number for number, (user, game, _) in enumerate(rows)}
    assert rows_of(ratings) == sorted(rows[number] for number in last.values())
    repeated = [number + 3 for number in range(len(rows)) if number not in last.values()]
    assert list(account.set_aside.get("repeated", [])) == repeated


def test_every_row_is_accounted_for(save, caplog):
    text = "user,game,rating,date\na,1,9,2022-01-01\n\na,1,5,2020-01-01\nb,1,N/A,\n,2,7,\nb,2,6,\n"
    ratings = read_ratings(save(text))
    assert rows_of(ratings) == [("a", 1, 9), ("b", 2, 6)]
    assert ratings.time[0] == pd.Timestamp("2022-01-01")
    assert "2 blank (rows 3, 6), 1 unrated (row 5), 1 repeated (row 4)" in caplog.text


def test_repeated_json_keys_are_counted(save):
    account = Account()
    ratings = read_ratings(save('{"a": {"Goa": 5, "Goa": 6}, "a": {"Ra": 7}}'), account=account)
    assert rows_of(ratings) == [("a", "Goa", 6), ("a", "Ra", 7)]
    assert len(account.set_aside["repeated"]) == 1


BAD = {
    CLEAN + "x,1,0.5\n": "row 6 has '0.5' as rating, which is outside 1 to 10",
    CLEAN + "x,1,inf\n": "row 6 has 'inf' as rating",
    CLEAN + "x,1,7,5\n": "row 6 has 4 cells",
    'user,game,rating,note\na,1,7,"open\nb,1,8,\n': "row 2 has a stray quote",
    'user,game,rating,"note\na,1,7,\nb,1,8,"x"\nc,1,9,\n': "row 1 has a stray quote",
    "user,game,rating\n": "no rows below the header",
    "user,game,rating\na,1,\n": "holds no ratings",
    "": "empty",
    "<!DOCTYPE html><title>Log in</title>": "a web page",
    "\n\n": "the file is empty",
    "ann,8,7\nbo,6,7\n": "Add a header",
    "user,game,rating,rating\na,1,2,3\n": "Say which with rating=",
    "ID,name,rating\n13,Catan,8\n": "no user column",
    "user,what,points\na,1,8\na,2,7\n": "game= and rating=",
    "Name,Azul,Goa\nAnn,8,7\n": "layout=",
    "user,game,rating,date\na,1,8,01/02/2024\na,1,7,02/01/2024\n": "day could be first or second",
    '{"user": "a", "game": 1, "rating": 8}\n{"user": "b", "ga': "row 2 is not a whole JSON object",
    '{"a": {"Goa": [8]}}': "which is not a number",
    '{"a": {"Goa": {"stars": 8}}}': "which is not a number",
    '{"a": {"Goa": true}}': "which is not a number",
    '{"a": {"Goa": 8}, "b": 3}': "'b' should hold",
    '{"a":' * 100_000: "cannot be read",
    gzip.compress(CLEAN.encode(), mtime=0)[:-9]: "cannot be read",
    FRAME.to_parquet()[:-9]: "cannot be read",
    b"\x89PNG\r\n\x1a\n" + bytes(range(256)): "not text",
    zipped(a=CLEAN, b=CLEAN): "holds 2 files",
    workbook(A=LONG_SHEET, B=LONG_SHEET): "one of 'A', 'B' with sheet=",
    workbook(A=[*LONG_SHEET, ("x", 1, "good")]): "row 8 has 'good' as Score",
}


@pytest.mark.parametrize("content", BAD, ids=BAD.values())
def test_bad_files_get_one_line(save, content):
    with pytest.raises(InputError, match=BAD[content]) as error:
        read_ratings(save(content))
    assert "mine.dat: " in str(error.value) and "\n" not in str(error.value)


@given(st.sampled_from(list(SHAPES)), st.floats(0, 1), st.binary(max_size=3), st.booleans())
@pytest.mark.parametrize("reader", [read_ratings, read_games, read_collection])
def test_damage_never_crashes_a_reader(save, reader, shape, share, noise, cut):
    content = save(SHAPES[shape]).read_bytes()
    place = int(share * len(content))
    with suppress(InputError):
        assert len(reader(save(content[:place] + noise + (b"" if cut else content[place + 1 :]))))


def test_limits(save, monkeypatch):
    with pytest.raises(InputError, match="limit of 50,000,000 unpacked bytes"):
        read_ratings(save(gzip.compress(bytes(1_000_000)) * 100))
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    book.save(path := save(""))
    with pytest.raises(InputError, match="cells in a workbook"):
        read_ratings(path)
    monkeypatch.setattr(formats, "MAX_ROWS", 3)
    for shape in ("clean", "parquet", "nested", "recommend.games"):
        with pytest.raises(InputError, match="limit of 3 rows"):
            read_ratings(save(SHAPES[shape]))
    monkeypatch.setattr(files, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="limit of 10 bytes"):
        read_ratings(save(CLEAN))


def test_arguments_win(save):
    path = save("user,who,game,rating,fun,date\nx,a,1,9,0,soon\n")
    ratings = read_ratings(path, user="WHO", rating="fun", time="", scale=(0, 5))
    assert ratings.to_numpy().tolist() == [["a", 1, 0]] and ratings.attrs == {"scale": (0, 5)}
    with pytest.raises(InputError, match="no column is named 'nobody'"):
        read_ratings(path, user="nobody")
    assert len(read_ratings(save(workbook(A=LONG_SHEET[:4], B=LONG_SHEET)), sheet="B")) == 4


def test_doubts_are_noted(save, caplog):
    rows = "".join(f"{name},{game},4,01/02/2024\n" for name in ("Ann", "ann") for game in range(10))
    assert list(read_ratings(save("user,game,rating,date\n" + rows))) == ["user", "game", "rating"]
    for note in ("differ only in case", "left out the dates", "scale to be 1 to 5"):
        assert note in caplog.text


def test_an_id_that_numbers_the_rows_is_not_the_game(save):
    ratings = read_ratings(save("id,user,title,rating\n1,a,Goa,8\n2,b,Goa,7\n"))
    assert ratings.game.tolist() == ["Goa", "Goa"]


def test_own_tables_read_back_unchanged(save):
    data = simulate(30, 60, 400)
    ratings = data.ratings.astype({"time": "M8[us]"})
    for source in (ratings, save(ratings.to_csv())):
        pd.testing.assert_frame_equal(read_ratings(source), ratings)
    assert rows_of(read_ratings(ratings[ratings.rating > 6])) == rows_of(ratings[ratings.rating > 6])
    assert rows_of(read_ratings(rating_matrix(ratings))) == rows_of(ratings)
    assert rows_of(read_ratings(rating_matrix(ratings).T)) == rows_of(ratings)
    games = data.games
    for content in (None, games.to_csv(), games.to_parquet(), games.reset_index().to_json(orient="records")):
        read = read_games(games if content is None else save(content))
        pd.testing.assert_frame_equal(read, games, check_like=True, check_index_type="equiv")


def test_catalogue_as_a_spreadsheet_saves_it(save):
    text = (
        "Name;ID;Year Published;Users Rated;Complexity Average;BGG Rank;Domains\n"
        "Go;188;-2200;14.843;3,99;Not Ranked;Abstract Games, Wargames\n"
        "1830;421;0;4.000;0;7;\nNo id;;;;;;\nTotal;609;;18.843;;;\n"
    )
    games = read_games(save(text))
    assert games.title.to_dict() == {188: "Go", 421: "1830"}
    assert games.year.tolist() == [-2200, pd.NA] and games.users_rated.tolist() == [14843, 4000]
    assert np.array_equal(games[["weight", "rank"]], [[3.99, np.nan], [np.nan, 7]], equal_nan=True)
    assert games.categories.tolist() == [("Abstract Games", "Wargames"), ()]


def test_catalogue_keys(save):
    assert read_games(save(SHAPES["kaggle"])).title.to_dict() == {13: "Game 13", 822: "Game 822"}
    assert read_games(save("Game,Year\nGoa,2004\n")).title.to_dict() == {"Goa": "Goa"}
    assert read_games(save("id,game\n9216,Goa\n")).title.to_dict() == {9216: "Goa"}
    assert read_games(save("id,game,title\n1,9216,Goa\n")).title.to_dict() == {9216: "Goa"}
    assert read_games(save("Name,Game,Score\nAnn,Goa,8\n")).title.to_dict() == {"Goa": "Goa"}
    assert list(read_games(save("user,game,title,rating,time\na,1,Goa,8,2024-01-31\n"))) == ["title"]
    with pytest.raises(InputError, match="no title or other attribute"):
        read_games(save(CLEAN))
    mixed = merge_games(read_games(save("id,name\n13,Catan\n")), read_games(save("id,year\n13,1995\nx,2\n")))
    assert mixed.loc["13"].tolist() == ["Catan", 1995]


@pytest.mark.parametrize("content", ['Game,My rating\nGoa,8\n"Ra",\n', '{"Goa": 8, "Ra": null}'])
def test_a_typed_list_is_a_collection(save, content):
    mine = read_collection(save(content)).fillna({"rating": -1})
    assert mine.iloc[:, :4].to_numpy().tolist() == [["Goa", "Goa", 8, False], ["Ra", "Ra", -1, False]]


@pytest.mark.parametrize(("name", "games", "rated"), [("small", 78, 61), ("large", 588, 425)])
def test_real_collections(shared, name, games, rated):
    mine = read_collection(shared / "user-files" / f"collection-{name}.csv")
    assert (len(mine), mine.rating.count()) == (games, rated)
    assert mine.game.is_unique and mine.is_expansion.any() and mine.weight.min() >= 1


def test_real_catalogues(shared):
    ranks = read_games(shared / "user-files" / "boardgames_ranks.csv")
    assert ranks.loc[224517, ["year", "rank", "categories"]].tolist() == [2018, 1, ("Strategy Games",)]
    details = read_games(shared / "data" / "bgg_dataset.csv", account=(account := Account()))
    assert len(account.set_aside["blank"]) == 16 and details.weight[174430] == 3.86


cells = st.text('ab ,"\n\r', max_size=4)


@given(st.lists(st.lists(cells, max_size=3), max_size=6), st.sampled_from(["\n", "\r\n"]), st.integers(0, 2))
def test_uneven_rows_keep_their_cells_and_their_order(save, rows, ending, extra):
    csv.writer(text := io.StringIO()).writerows([row + [""] * extra for row in rows])
    with formats.open_table(
        save(f"user,game,rating{ending}{text.getvalue()}"), Vocabulary(RATING_FIELDS)
    ) as table:
        read = list(zip(*(column.to_pylist() for column in table.read([0, 1, 2])), strict=True))
    assert read == [(*row, "", "", "")[:3] for row in rows]


@given(st.text('a,"\n', max_size=12))
@settings(max_examples=300)
def test_the_quotes_that_pass_are_those_of_pythons_strict_parser(text):
    try:
        strict = list(csv.reader(io.StringIO(text), strict=True)) is not None
    except csv.Error:
        strict = False
    assert delimited.is_well_quoted(pa.py_buffer(text.encode()), ",") == strict


def verdict(parse):
    try:
        return parse().to_pydict()
    except InputError as error:
        return str(error)


@given(
    st.lists(
        st.sampled_from(["a", ",", "\n", "\r\n", '"', '"b,\n"""', ',"c"\n', " "]), min_size=1, max_size=30
    )
)
@settings(max_examples=400)
def test_a_text_in_pieces_gets_the_cells_or_the_error_of_the_whole(parts):
    text, layout = pa.py_buffer("".join(parts).encode()), (",", 3, [0, 2], 1)

    def whole():
        sound = text if delimited.is_well_quoted(text, ",") else delimited.without_padding(text, ",", 1)
        return delimited.parse_rows(sound, *layout)

    with patch.multiple(delimited, CACHED_BYTES=5, MIN_PIECE_BYTES=1):
        assert verdict(lambda: delimited.parse_text(text, *layout)) == verdict(whole)


@pytest.mark.parametrize("order", ["user", "game"])
def test_a_long_table_reads_the_same_in_parts(save, monkeypatch, order):
    ratings = simulate(30, 60, 400).ratings.assign(user=lambda table: "Member\n" + table["user"].astype(str))
    ratings = pd.concat([ratings, ratings[::7].assign(rating=3), ratings[::9].assign(rating=0)])
    ratings = ratings.sort_values(order, kind="stable", ignore_index=True)
    path, latest = (
        save(ratings.to_csv()),
        ratings[ratings["rating"] > 0].drop_duplicates(["user", "game"], keep="last"),
    )
    monkeypatch.setattr("bgg_rec.io.cells.LONG_COLUMN", 50)
    monkeypatch.setattr("bgg_rec.io.delimited.CACHED_BYTES", 100)
    monkeypatch.setattr("bgg_rec.io.delimited.MIN_PIECE_BYTES", 100)
    monkeypatch.setattr("bgg_rec.data.tables.BLOCK_ROWS", 20)
    for source, first_row in (path, 2), (ratings, 0):
        read = read_ratings(source, account=(account := Account()))
        assert (
            read[["user", "game", "rating"]].to_numpy().tolist()
            == latest[["user", "game", "rating"]].to_numpy().tolist()
        )
        repeated = ratings.index[ratings["rating"] > 0].difference(latest.index)
        assert account.set_aside["repeated"].tolist() == list(repeated + first_row)


def test_an_export_has_wishes_plays_and_attributes_but_no_year(save):
    text = (
        "objectname,objectid,rating,numplays,own,wishlist,wishlistpriority,yearpublished,bggrecagerange\n"
        "Catan,13,7,12,1,0,3,2015,10+\nCatan,13,0,12,0,1,3,2020,10+\nRa,12,0,0,0,0,3,1999,\n"
    )
    mine = read_collection(save(text), scale=(1, 5))
    assert mine[["owned", "wishlist", "plays"]].to_numpy().tolist() == [[True, True, 12], [False, False, 0]]
    assert mine.min_age[0] == 10 and mine.attrs == {"scale": (1, 10), "bgg_ids": True}
    assert "year" not in mine and "year" not in read_games(save(text))


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("objectname,objectid,rating,own\nCatan,13,7,0\n", "kept 1 row; 1 rated, 0 owned."),
        ("Goa\nRa\n", "kept 2 rows."),
        ("Game,Score\nGoa,8\n", "rating from 'Score'); 1 rated, 0 owned."),
    ],
)
def test_a_collection_s_notice_names_only_columns_that_were_guessed(save, caplog, text, notice):
    read_collection(save(text))
    assert caplog.messages[-1].endswith(notice)


def test_a_bg_stats_backup_has_statuses_and_plays(save):
    games = [
        {"id": 7, "bggId": 13, "name": "Catan", "copies": [{"statusOwned": 0}, {"statusOwned": 1}]},
        {"id": 8, "bggId": 12, "name": "Ra", "copies": [{"statusPrevOwned": 1, "statusWishlist": True}]},
        {"id": 9, "bggId": 5, "name": "Acquire", "copies": [], "previouslyPlayedAmount": 4, "rating": 55},
    ]
    plays = [{"gameRefId": game, "bggId": 900, "rating": 0} for game in (7, 9, 7)]
    mine = read_collection(save(json.dumps({"plays": plays, "games": games, "userInfo": {"meRefId": 1}})))
    expected = [[True, False, 2], [False, True, 0], [False, False, 5]]
    assert mine[["owned", "wishlist", "plays"]].to_numpy().tolist() == expected and mine.rating[2] == 5.5


SHELF = ["Catan", "Hey, That's My Fish!", "1830", "Azul", "Time"]


@pytest.mark.parametrize(
    "content",
    ["\n".join(SHELF), "\r\n".join(["Title", "", *SHELF]), json.dumps(SHELF), workbook(Shelf=zip(SHELF))],
    ids=["plain", "headed", "json", "xlsx"],
)
def test_a_shelf_is_a_list_of_titles(save, content):
    mine = read_collection(save(content))
    assert mine.game.tolist() == SHELF and mine.plays.isna().all() and not mine.attrs


@pytest.mark.parametrize("kind", [dict, OrderedDict])
def test_kaggles_detailed_games(save, kind):
    def line(players, *votes):
        answers = zip(["Best", "Recommended", "Not Recommended"], votes, strict=True)
        result = [kind({"@value": answer, "@numvotes": str(count)}) for answer, count in answers]
        return kind({"@numplayers": players, "result": result})

    poll = [line("2", 1, 5, 9), line("3", 9, 5, 1), line("4", 7, 7, 0), line("4+", 9, 0, 0)]
    columns = {
        "type": "boardgame",
        "id": [1, 2],
        "name": ["Salt Road", "Salt Road, Again"],
        "alternate": [["Salzstraße", "Road, Salt"], None],
        "description": "Two\nlines",
        "suggested_num_players": [poll, kind({"@numplayers": "1+"})],
        "minage": [10, 0],
        "boardgamemechanic": [["Deck, Bag, and Pool Building", "Player's Choice"], None],
        "boardgamedesigner": [["A. Smith, Jr."], None],
        "boardgameexpansion": [["Salt Road: Ferries"], None],
        "boardgameimplementation": [["Salt Road, Again", "Unlisted"], ["Salt Road"]],
        "usersrated": 40,
        "Board Game Rank": ["7", "Not Ranked"],
        "War Game Rank": [None, 3],
        "Children's Game Rank": [5, None],
        "averageweight": [2.5, 0],
    }
    games = read_games(save(pd.DataFrame(columns).to_csv()))
    assert games.loc[1].to_dict() == {
        "title": "Salt Road",
        "users_rated": 40,
        "rank": 7,
        "min_age": 10,
        "weight": 2.5,
        "best_players": (3, 4),
        "mechanics": ("Deck, Bag, and Pool Building", "Player's Choice"),
        "categories": ("Children's Games",),
        "designers": ("A. Smith, Jr.",),
        "alternate_names": ("Salzstraße", "Road, Salt"),
        "editions": (2,),
    }
    assert games.loc[2, ["best_players", "categories", "editions"]].tolist() == [(), ("Wargames",), (1,)]
    assert games.attrs["bgg_ids"] and games.loc[2, ["rank", "weight"]].isna().all()


def test_neighbours_and_their_cosines_stay_in_step(save):
    games = pd.DataFrame({"game": [1, 2], "neighbours": [(2, 3), ()], "neighbour_cosines": [(0.5, 0.5), ()]})
    merged = merge_games(read_games(save(games.to_csv(index=False))), read_games(games))
    assert merged.to_numpy().tolist() == [[(2, 3), (0.5, 0.5)], [(), ()]]


def test_a_killed_write_leaves_nothing(tmp_path):
    program = (
        "import sys; from bgg_rec.io.files import atomic_write\n"
        "with atomic_write(sys.argv[1], 'w') as file: print('half', file=file, flush=True); print(); input()"
    )
    (target := tmp_path / "out.csv").write_text("earlier")
    with subprocess.Popen([sys.executable, "-uc", program, target], stdin=PIPE, stdout=PIPE) as writer:
        assert writer.stdout.readline()
        writer.kill()
    assert list(tmp_path.iterdir()) == [target] and target.read_text() == "earlier"


def test_a_finished_file_has_ordinary_permissions_or_those_that_it_had(tmp_path):
    (ordinary := tmp_path / "ordinary").touch()
    (private := tmp_path / "private").touch(0o600)
    expected = {tmp_path / "new": ordinary.stat().st_mode, private: private.stat().st_mode}
    for path, mode in expected.items():
        with files.atomic_write(path, "wb") as file:
            file.write(b"whole")
        assert path.stat().st_mode == mode and path.read_bytes() == b"whole"


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_is_drawn_only_on_a_terminal(monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr("tqdm.tqdm", lambda steps, desc, **_: stream.write(desc) and steps)
    assert list(progress(range(3), "Counting")) == [0, 1, 2]
    assert bool(stream.getvalue()) == terminal


def test_a_row_of_many_megabytes_is_refused_with_its_limit(save):
    rows = "user,game,rating,comment\nann,Goa,8,{}\nbo,Goa,7,\n"
    assert len(read_ratings(save(rows.format("x" * (delimited.BLOCK_BYTES - 20))))) == 2
    with pytest.raises(InputError, match="a row is past the limit of 4,000,000 bytes"):
        read_ratings(save(rows.format("x" * 3 * delimited.BLOCK_BYTES)))
