"""Tables for the manual."""


def table(header, rows, n_text_columns=1):
    """A Markdown table whose later columns are numbers, aligned to the right."""
    rule = ["---" if i < n_text_columns else "--:" for i in range(len(header))]
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in [header, rule, *rows])
