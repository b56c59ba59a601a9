//! The flags of each subcommand of `ivk tui`.

use crate::cli::table::{Flag, Takes};
use crate::tui::SPINNER_NAMES;
use crate::tui::render::{ALIGNMENTS, BORDERS};

pub const NUMBER: Takes = Takes::Text("N");
pub const NUMBERS: Takes = Takes::Text("N,...");
pub const NAMES: Takes = Takes::Text("NAME,...");
const TEXT: Takes = Takes::Text("TEXT");
const COLOR: Takes = Takes::Text("COLOR");

const TITLE: Flag = Flag::new("title", TEXT, "Show this above");
const DESCRIPTION: Flag = Flag::new("description", TEXT, "Show this below the title");
const PLACEHOLDER: Flag = Flag::new("placeholder", TEXT, "Show this while nothing is typed");
const VALUE: Flag = Flag::new("value", TEXT, "Start with this text");
const CHAR_LIMIT: Flag = Flag::new("char-limit", NUMBER, "Take at most this many characters");
const WIDTH: Flag = Flag::new("width", NUMBER, "Use at most this many columns");
const HEIGHT: Flag = Flag::new("height", NUMBER, "Show this many rows at a time");
const LIMIT: Flag = Flag::new("limit", NUMBER, "Allow this many picks (default: 1)");
const NO_LIMIT: Flag = Flag::switch("no-limit", "Allow any number of picks");

pub const INPUT: &[Flag] = &[
    TITLE,
    DESCRIPTION,
    PLACEHOLDER,
    VALUE,
    Flag::new("prompt", TEXT, "Show this before the text (default: \"> \")"),
    CHAR_LIMIT,
    WIDTH,
    Flag::switch("password", "Hide what is typed"),
];

pub const WRITE: &[Flag] = &[
    TITLE,
    DESCRIPTION,
    PLACEHOLDER,
    VALUE,
    CHAR_LIMIT,
    WIDTH,
    HEIGHT,
    Flag::switch("show-line-numbers", "Number the lines"),
];

pub const CONFIRM: &[Flag] = &[
    TITLE,
    Flag::new("affirmative", TEXT, "The word for yes (default: Yes)"),
    Flag::new("negative", TEXT, "The word for no (default: No)"),
    Flag::switch("default", "Start on yes"),
];

pub const CHOOSE: &[Flag] = &[TITLE, LIMIT, NO_LIMIT, HEIGHT];

pub const FILTER: &[Flag] = &[
    TITLE,
    PLACEHOLDER,
    LIMIT,
    NO_LIMIT,
    WIDTH,
    HEIGHT,
    Flag::switch("reverse", "List the last option first"),
    Flag::switch("fuzzy", "Match letters that lie apart; --fuzzy=false matches the text as typed"),
];

pub const FILE: &[Flag] = &[
    TITLE,
    DESCRIPTION,
    Flag::switch("directory", "Pick a directory"),
    Flag::switch("file", "Pick a file: the default; with --directory, pick either"),
    Flag::switch("hidden", "List names that start with a dot"),
    HEIGHT,
    Flag::new("allowed", NAMES, "List only files with these extensions, such as .go,.md"),
];

pub const TABLE: &[Flag] = &[
    Flag::new("file", Takes::File("FILE"), "Read this instead of standard input"),
    Flag::new("separator", TEXT, "What lies between cells (default: a comma; \\t is a tab)"),
    Flag::new("columns", NAMES, "Use these headings, and take the first row as data"),
    Flag::new("widths", NUMBERS, "The width of each column; 0 fits its text"),
    HEIGHT,
    Flag::switch("selectable", "Pick a row and print it"),
];

pub const PAGER: &[Flag] = &[
    TITLE,
    Flag::switch("line-numbers", "Number the lines"),
    Flag::switch("soft-wrap", "Wrap long lines"),
];

pub const SPIN: &[Flag] = &[
    Flag::new("title", TEXT, "Show this beside the spinner (default: Loading...)"),
    Flag::new("type", Takes::Usually("NAME", SPINNER_NAMES), "The animation (default: line)"),
];

pub const FORMATS: &[&str] = &["markdown", "code", "emoji", "template"];

pub const FORMAT: &[Flag] = &[
    Flag::new(
        "type",
        Takes::Usually("TYPE", FORMATS),
        "markdown (the default), code, emoji, or template, which is printed as it is",
    ),
    Flag::new("language", Takes::Text("NAME"), "The language of the code"),
    Flag::new(
        "theme",
        Takes::Usually("NAME", &["auto", "dark", "light", "notty"]),
        "dark, light, or notty for no colours; any other name is auto",
    ),
];

pub const STYLE: &[Flag] = &[
    Flag::new("foreground", COLOR, "The text's colour: #rrggbb, #rgb, or 0 to 255"),
    Flag::new("background", COLOR, "The colour behind the text"),
    Flag::switch("bold", "Bold text"),
    Flag::switch("italic", "Italic text"),
    Flag::switch("underline", "Underlined text"),
    Flag::switch("strikethrough", "Struck-out text"),
    Flag::switch("faint", "Faint text"),
    Flag::switch("blink", "Blinking text"),
    Flag::switch("reverse", "Swap the two colours"),
    Flag::new("width", NUMBER, "Wrap and fill to this many columns, with the padding"),
    Flag::new("height", NUMBER, "Fill to this many rows, with the padding"),
    Flag::new("align", Takes::Usually("SIDE", ALIGNMENTS), "left, center or right"),
    Flag::new(
        "border",
        Takes::Usually("KIND", BORDERS),
        "none, normal, rounded, thick, double or hidden",
    ),
    Flag::new("border-foreground", COLOR, "The border's colour"),
    Flag::new("margin", NUMBERS, "Space outside the border: 1, 2 or 4 numbers, as in CSS"),
    Flag::new("margin-top", NUMBER, "Rows above the border"),
    Flag::new("margin-right", NUMBER, "Columns after the border"),
    Flag::new("margin-bottom", NUMBER, "Rows below the border"),
    Flag::new("margin-left", NUMBER, "Columns before the border"),
    Flag::new("padding", NUMBERS, "Space inside the border: 1, 2 or 4 numbers, as in CSS"),
    Flag::new("padding-top", NUMBER, "Rows above the text"),
    Flag::new("padding-right", NUMBER, "Columns after the text"),
    Flag::new("padding-bottom", NUMBER, "Rows below the text"),
    Flag::new("padding-left", NUMBER, "Columns before the text"),
];
