//! The built-in chips. Families follow TheRock's build configuration.

/// Name, family (or empty), architecture, products, and other names that CI uses for the chip.
type Row = (&'static str, &'static str, &'static str, &'static str, &'static str);

#[rustfmt::skip]
pub const CHIPS: &[Row] = &[
    ("gfx900", "", "GCN5", "MI25, RX Vega", "vega10 mi25"),
    ("gfx902", "", "GCN5", "Ryzen 2000G", "raven picasso"),
    ("gfx904", "", "GCN5", "Radeon Pro Vega", "vega12"),
    ("gfx906", "gfx90X", "GCN5.1", "MI50, MI60, Radeon VII", "vega20 mi50 mi60"),
    ("gfx908", "gfx90X", "CDNA1", "MI100", "mi100 arcturus"),
    ("gfx909", "", "GCN5", "Raven 2", "raven2"),
    ("gfx90a", "gfx90X", "CDNA2", "MI210, MI250", "mi200 mi210 mi250 mi250x mi2xx aldebaran"),
    ("gfx90c", "", "GCN5", "Ryzen 4000, 5000", "renoir lucienne cezanne"),
    ("gfx940", "gfx94X", "CDNA3", "early MI300A", ""),
    ("gfx941", "gfx94X", "CDNA3", "early MI300X", ""),
    ("gfx942", "gfx94X", "CDNA3", "MI300, MI325", "mi300 mi300a mi300x mi308 mi308x mi325 mi325x aquavanjaram mi30x"),
    ("gfx950", "", "CDNA4", "MI350, MI355", "mi350 mi350x mi355 mi355x mi35x"),
    ("gfx1010", "gfx101X", "RDNA1", "RX 5600, 5700", "navi10 rx5600 rx5700"),
    ("gfx1011", "gfx101X", "RDNA1", "Radeon Pro V520", "navi12 v520"),
    ("gfx1012", "gfx101X", "RDNA1", "RX 5500", "navi14 rx5500"),
    ("gfx1013", "", "RDNA1", "BC-250", "cyanskillfish bc250"),
    ("gfx1030", "gfx103X", "RDNA2", "RX 6800, 6900, W6800", "navi21 rx6800 rx6900 rx6950 w6800 v620"),
    ("gfx1031", "gfx103X", "RDNA2", "RX 6700", "navi22 rx6700 rx6750"),
    ("gfx1032", "gfx103X", "RDNA2", "RX 6600", "navi23 rx6600 rx6650 w6600"),
    ("gfx1033", "gfx103X", "RDNA2", "Van Gogh", "vangogh"),
    ("gfx1034", "gfx103X", "RDNA2", "RX 6400, 6500", "navi24 rx6400 rx6500"),
    ("gfx1035", "gfx103X", "RDNA2", "Radeon 660M, 680M", "rembrandt 660m 680m"),
    ("gfx1036", "gfx103X", "RDNA2", "Raphael", "raphael"),
    ("gfx1100", "gfx110X", "RDNA3", "RX 7900, W7900", "navi31 rx7900 w7900 w7800"),
    ("gfx1101", "gfx110X", "RDNA3", "RX 7700, 7800", "navi32 rx7800 w7700 v710 rx7700"),
    ("gfx1102", "gfx110X", "RDNA3", "RX 7600", "navi33 rx7600 rx7700s w7600 w7500"),
    ("gfx1103", "gfx110X", "RDNA3", "Radeon 760M, 780M", "phoenix hawkpoint 760m 780m"),
    ("gfx1150", "gfx115X", "RDNA3.5", "Radeon 880M, 890M", "strixpoint 880m 890m hx370 hx375"),
    ("gfx1151", "gfx115X", "RDNA3.5", "Strix Halo", "strixhalo stxh 8040s 8050s 8060s max380 max385 max388 max390 max392 max395"),
    ("gfx1152", "gfx115X", "RDNA3.5", "Radeon 840M, 860M", "krackan krackan1 840m 860m"),
    ("gfx1153", "gfx115X", "RDNA3.5", "Radeon 820M", "krackan2 820m"),
    ("gfx1154", "", "RDNA3.5", "", ""),
    ("gfx1170", "", "GFX11.7", "", ""),
    ("gfx1171", "", "GFX11.7", "", ""),
    ("gfx1172", "", "GFX11.7", "", ""),
    ("gfx1200", "gfx120X", "RDNA4", "RX 9060", "navi44 rx9060"),
    ("gfx1201", "gfx120X", "RDNA4", "RX 9070, R9700", "navi48 rx9070 r9700"),
    ("gfx1250", "gfx125X", "CDNA5", "MI450, MI455", "mi450 mi450x mi455 mi455x"),
    ("gfx1251", "", "GFX12.5", "", ""),
    ("gfx1310", "", "GFX13", "", ""),
];

/// Other names for whole families.
pub const FAMILY_ALIASES: &[(&str, &str)] = &[
    ("navi2x", "gfx103X"),
    ("navi3x", "gfx110X"),
    ("navi4x", "gfx120X"),
    ("rdna2", "gfx103X"),
    ("rdna3", "gfx110X"),
    ("rdna35", "gfx115X"),
    ("rdna4", "gfx120X"),
];
