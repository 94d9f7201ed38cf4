# Turns a public header into a man page: each group of declarations, and below it its comment.
# It also writes a page for each function, which refers to this one.

function print_comment(    i) {
    for (i = 1; i <= comment_count; i++) {
        text_line(comment[i])
    }
    end_block()
    comment_count = 0
}

function print_group(    i) {
    if (code_count == 0) {
        print_comment()
        return
    }
    begin_block("example")
    for (i = 1; i <= code_count; i++) {
        print "\\fB" escaped(code[i]) "\\fP"
    }
    end_block()
    code_count = 0
    if (comment_count > 0) {
        print ".RS 4"
        is_at_top = 1
        print_comment()
        print ".RE"
    }
}

function refer_from_function(declaration,    page) {
    if (declaration ~ /^[a-z]/ && declaration !~ /^typedef/ && match(declaration, /prof_[a-z_]+\(/)) {
        page = substr(declaration, RSTART, RLENGTH - 1) ".3"
        print ".so man3/" name ".3" > page
        close(page)
    }
}

NR == 1 {
    title(name, 3, summary)
    heading(".SH", "SYNOPSIS")
    text_line(" #include <prof/" header ">")
    text_line("")
    text_line(" cc ... $(pkg-config --cflags --libs " library ")")
    heading(".SH", "DESCRIPTION")
}

/^#pragma GCC visibility pop/ {
    exit
}

/^\/\* ---- / {
    print_group()
    gsub(/^\/\* -+ | -+ \*\/$/, "")
    heading(".SS", $0)
    next
}

/^\/\*/ {
    print_group()
    is_in_comment = 1
}

is_in_comment {
    is_in_comment = !sub(/ ?\*\/$/, "")
    sub(/^(\/\*| \*) ?/, "")
    comment[++comment_count] = $0
    next
}

/^#ifndef/ {
    print_group()
}

/^#pragma GCC visibility push/ {
    is_in_api = 1
    next
}

!is_in_api {
    next
}

# The body of a long macro is of no use to its reader.
is_in_macro {
    is_in_macro = /\\$/
    next
}

/^#define.*\\$/ {
    is_in_macro = 1
    sub(/ *\\$/, " ...")
}

/^$/ {
    print_group()
    next
}

{
    refer_from_function($0)
    code[++code_count] = $0
}

END {
    print_group()
    heading(".SH", "SEE ALSO")
    print ".BR prof (1),"
    print ".BR " (name == "libprof" ? "libprof\\-reader" : "libprof") " (3)"
}
