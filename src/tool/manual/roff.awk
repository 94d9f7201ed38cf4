# What the makers of man pages share.

function escaped(text,    result, i, character) {
    result = text ~ /^[.]/ ? "\\&" : ""
    for (i = 1; i <= length(text); i++) {
        character = substr(text, i, 1)
        if (character == "\\") {
            character = "\\e"
        } else if (character == "-") {
            character = "\\-"
        } else if (character == "'") {
            character = "\\(aq"
        } else if (character == "`") {
            character = "\\(ga"
        }
        result = result character
    }
    return result
}

function title(page, section, about) {
    print ".TH " toupper(page) " " section " " date " \"libprof " version "\""
    print ".nh"
    print ".ad l"
    heading(".SH", "NAME")
    print escaped(page " - " about)
}

# Ends the current paragraph or example.
function end_block() {
    if (block == "example") {
        print ".EE"
    }
    block = ""
}

function heading(macro, text) {
    end_block()
    print macro " \"" escaped(text) "\""
    is_at_top = 1
}

function begin_block(kind) {
    end_block()
    if (!is_at_top) {
        print ".PP"
    }
    if (kind == "example") {
        print ".EX"
    }
    block = kind
    is_at_top = 0
}

# A line of plain text, in which blank lines part paragraphs and indented ones are kept as they are.
function text_line(line,    kind) {
    if (line == "") {
        end_block()
        return
    }
    kind = line ~ /^ / ? "example" : "prose"
    if (block != kind) {
        begin_block(kind)
    }
    print escaped(line)
}
