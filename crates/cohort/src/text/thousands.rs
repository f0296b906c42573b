//! Marks between thousands, and points that may be such, as in `1.947` days.

/// So many numbers of each kind are a pattern.
const LEAST_EACH: usize = 3;

/// Such as `1.947`, `12.500.000` or `1.234,5`.
pub fn could_have_thousands(cell: &[u8]) -> bool {
    let whole = cell.strip_prefix(b"-").unwrap_or(cell).split(|&byte| byte == b',').next().unwrap_or_default();
    let mut groups = whole.split(|&byte| byte == b'.');
    let first = groups.next().unwrap_or_default();
    let starts_well = (1..=3).contains(&first.len()) && first[0] != b'0' && first.len() < whole.len();
    starts_well
        && groups.all(|group| group.len() == 3)
        && whole.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.')
}

/// Whole numbers under 1000 beside others with exactly three decimals, and nothing else. Rounding does not give that.
pub fn points_mark_thousands<'a>(cells: impl Iterator<Item = &'a [u8]>) -> bool {
    let (mut small, mut grouped) = (0, 0);
    for cell in cells.filter(|cell| cell.first().is_some_and(u8::is_ascii_digit)) {
        match cell.len() {
            _ if could_have_thousands(cell) => grouped += 1,
            length @ 1..=3 if cell.iter().all(u8::is_ascii_digit) => small += usize::from(length > 1),
            _ => return false,
        }
    }
    small.min(grouped) >= LEAST_EACH
}

/// The mark and the number without it, if it can only mark thousands: `1,286,672`, `774,000.5` or `2 302`.
pub fn without_thousands(text: &str) -> Option<(char, String)> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let mark =
        digits.chars().find(|letter| !letter.is_ascii_digit()).filter(|mark| ",. '\u{a0}\u{202f}".contains(*mark))?;
    let end = digits.find(|letter: char| !letter.is_ascii_digit() && letter != mark).unwrap_or(digits.len());
    let groups = digits[..end].split(mark).collect::<Vec<_>>();
    let fraction = &digits[end..];
    let are_groups = (1..=3).contains(&groups[0].len())
        && !digits.starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3);
    let is_plain = !",.".contains(mark) || groups.len() > 2 || !fraction.is_empty();
    (are_groups && is_plain && (fraction.is_empty() || fraction.starts_with([',', '.'])))
        .then(|| (mark, text.replace(mark, "")))
}
