//! The names that Go's `regexp` takes in `\p{NAME}`: Unicode's general categories and scripts.
//!
//! Java's `\p{Alpha}` and `\p{IsLatin}` are not among them. Go 1.25 added the long names of the
//! categories, and ignores letter case. Which Go built a server is up to its vendor, so a name
//! counts as known if any Go has it.

const CATEGORIES: &str = "\
    Any ASCII Assigned C Cc Cf Cn Co Cs L LC Ll Lm Lo Lt Lu M Mc Me Mn N Nd Nl No P Pc Pd Pe Pf Pi \
    Po Ps S Sc Sk Sm So Z Zl Zp Zs CasedLetter ClosePunctuation CombiningMark ConnectorPunctuation \
    Control CurrencySymbol DashPunctuation DecimalNumber EnclosingMark FinalPunctuation Format \
    InitialPunctuation Letter LetterNumber LineSeparator LowercaseLetter Mark MathSymbol \
    ModifierLetter ModifierSymbol NonspacingMark Number OpenPunctuation Other OtherLetter \
    OtherNumber OtherPunctuation OtherSymbol ParagraphSeparator PrivateUse Punctuation Separator \
    SpaceSeparator SpacingMark Surrogate Symbol TitlecaseLetter Unassigned UppercaseLetter cntrl \
    digit punct";

/// Those of Unicode 15, without their underscores.
const SCRIPTS: &str = "\
    Adlam Ahom AnatolianHieroglyphs Arabic Armenian Avestan Balinese Bamum BassaVah Batak Bengali \
    Bhaiksuki Bopomofo Brahmi Braille Buginese Buhid CanadianAboriginal Carian CaucasianAlbanian \
    Chakma Cham Cherokee Chorasmian Common Coptic Cuneiform Cypriot CyproMinoan Cyrillic Deseret \
    Devanagari DivesAkuru Dogra Duployan EgyptianHieroglyphs Elbasan Elymaic Ethiopic Georgian \
    Glagolitic Gothic Grantha Greek Gujarati GunjalaGondi Gurmukhi Han Hangul HanifiRohingya \
    Hanunoo Hatran Hebrew Hiragana ImperialAramaic Inherited InscriptionalPahlavi \
    InscriptionalParthian Javanese Kaithi Kannada Katakana Kawi KayahLi Kharoshthi \
    KhitanSmallScript Khmer Khojki Khudawadi Lao Latin Lepcha Limbu LinearA LinearB Lisu Lycian \
    Lydian Mahajani Makasar Malayalam Mandaic Manichaean Marchen MasaramGondi Medefaidrin \
    MeeteiMayek MendeKikakui MeroiticCursive MeroiticHieroglyphs Miao Modi Mongolian Mro Multani \
    Myanmar Nabataean NagMundari Nandinagari NewTaiLue Newa Nko Nushu NyiakengPuachueHmong Ogham \
    OlChiki OldHungarian OldItalic OldNorthArabian OldPermic OldPersian OldSogdian OldSouthArabian \
    OldTurkic OldUyghur Oriya Osage Osmanya PahawhHmong Palmyrene PauCinHau PhagsPa Phoenician \
    PsalterPahlavi Rejang Runic Samaritan Saurashtra Sharada Shavian Siddham SignWriting Sinhala \
    Sogdian SoraSompeng Soyombo Sundanese SylotiNagri Syriac Tagalog Tagbanwa TaiLe TaiTham \
    TaiViet Takri Tamil Tangsa Tangut Telugu Thaana Thai Tibetan Tifinagh Tirhuta Toto Ugaritic \
    Vai Vithkuqi Wancho WarangCiti Yezidi Yi ZanabazarSquare";

pub(super) fn exists(name: &str) -> bool {
    let name = name.replace(['_', '-', ' '], "");
    let mut known = CATEGORIES.split(' ').chain(SCRIPTS.split(' '));
    known.any(|it| it.eq_ignore_ascii_case(&name))
}
