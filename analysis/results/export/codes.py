"""LOINC codes. A kind of cell that has none goes out under its own name, in our local system."""

PANEL_LOINC = "24318-8"
PANEL_NAME = "Manual differential panel"
CELLS_COUNTED_LOINC = "11282-1"
CORRECTED_WBC_LOINC = "12227-5"

# Per 100 leukocytes, and absolute.
COUNTED_LOINC = {
    "neutrophil": ("23761-0", "753-4"),
    "segmented": ("26505-8", "30451-9"),
    "band": ("26508-2", "26507-4"),
    "lymphocyte": ("737-7", "732-8"),
    "reactive lymphocyte": ("13046-8", "26477-0"),
    "plasma cell": ("13047-6", "30458-4"),
    "monocyte": ("744-3", "743-5"),
    "eosinophil": ("714-6", "712-0"),
    "basophil": ("707-0", "705-4"),
    "immature_granulocyte": ("38518-7", "51584-1"),
    "promyelocyte": ("26524-9", "26523-1"),
    "myelocyte": ("26498-6", "30446-9"),
    "metamyelocyte": ("28541-1", "30433-7"),
    "blast": ("709-6", "708-8"),
    "unidentified": ("730-2", "729-4"),
}
TALLIED_LOINC = {"nrbc": "18309-5", "smudge": "34992-8"}
FINDING_LOINC = {
    "macrocyte": "738-5",
    "microcyte": "741-9",
    "hypochromic": "728-6",
    "spherocyte": "802-9",
    "target": "10381-2",
    "stomatocyte": "10380-4",
    "ovalocyte": "774-0",
    "elliptocyte": "11274-8",
    "teardrop": "7791-7",
    "burr": "7790-9",
    "schistocyte": "800-3",
    "anisocytosis": "702-1",
    "polychromasia": "10378-8",
    "rouleaux": "7797-4",
    "sickle": "801-1",
    "acanthocyte": "7789-1",
    "howell_jolly": "7793-3",
    "stippling": "703-9",
    "platelet_clump": "7796-6",
    "giant_platelet": "5908-9",
    "toxic_granulation": "803-7",
    "dohle": "7792-5",
    "auer": "11281-3",
    "hypersegmented": "765-8",
}
INCLUSIONS_LOINC = "49121-7"
PLATELET_ESTIMATE_LOINC = "49497-1"

# UCUM
PER_LITRE = "10*9/L"
PER_100 = "/100{WBCs}"
PER_1000_RED_CELLS = "/1000{RBCs}"
