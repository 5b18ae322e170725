"""The words of which the names of structures are made, in lower case and without accents."""


def _meanings(spellings: dict[str, str]) -> dict[str, str]:
    return {word: meaning for meaning, words in spellings.items() for word in words.split()}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These mean a side in any name.
SIDES = _meanings(
    {
        "L": "l lt lft left links linke linker linkes gauche izq izqda izqdo izda izdo izquierda "
        "izquierdo sinistra sinistro sinister esq esquerda esquerdo vanster venstre",
        "R": "r rt rgt right rechts rechte rechter rechtes droit droite dcha dcho derecha derecho "
        "destra destro dexter dextra direita direito hoger hojre hoyre",
    }
)
# These do beside an organ that has sides.
SHORT_SIDES = _meanings(
    {"L": "li le g gche sx sn sin ve", "R": "re ri d dt dte drt der dir dx dex dxt"}
)
# S may be superior, and I inferior. They count where a source has the same name with the other.
DOUBTFUL_SIDES = {"s": "d", "i": "d", "e": "d", "v": "h"}
BOTH = _words("both bilat bilateral total tot sum combined whole all bds beide gesamt ges")

SYNONYMS = _meanings(
    {
        "nerve": "nrv nerv nervus nerf nervio nervo",
        "optic": "opt optical optique optico ottico opticus opticum",
        "chiasm": "chiasma chiasme quiasma chiasmus",
        "submandibular": "submand submandib subman submandibularis submandibulaire "
        "sottomandibolare submandibolare submaxillary submaxilar",
        "constrictor": "constrict constr const constrictors constricteur constricteurs "
        "constrictores costrittore costrittori konstriktor",
        "superior": "sup upper superieur superiore",
        "middle": "mid medius moyen",
        "inferior": "inf lower inferieur inferiore",
        "cavity": "cav cavite cavidad cavita cavidade cavo",
        "cord": "crd",
        "temporal": "temp temporale",
        "humerus": "humeral",
        "oral": "orale",
        "spinal": "sp spinale spinalis",
        "canal": "kanal canale kanaal canalis",
        "brachial": "brach brachialis brachiale braquial",
        "plexus": "plex plexo plesso",
        "lobe": "lobus lobo lobulo",
        "femur": "fem femoral femorale femoris",
        "head": "kopf caput tete cabeza testa cabeca",
        "bowel": "intestine intestin intestino",
        "seminal": "sem seminale seminales seminali seminalis seminais",
        "vesicle": "ves vesicles vesicule vesicules vesicula vesiculas vesiculae vescicole",
        "artery": "art arteria artere arterie",
        "vein": "vena veine vene",
        "cava": "cave",
        "cartilage": "cartlg cart",
        "pulmonary": "pulm pulmonalis pulmonaire pulmonar",
        "ln": "lns lymph lymphnode lymphnodes node nodes lk",
        "axilla": "ax axillary",
        "rib": "rippe cote costa costilla",
        "vertebra": "vb vert vertebrae vertebre wirbel",
    }
)
BONES = (
    r"Bone.*|VB_.*|Rib.*|Femur.*|Humerus|Scapula|Clavicle|Sternum|Sacrum|Skull|Maxilla|Hardpalate"
)
GLANDS = r"Glnd_.*|Parotids?|Pituitary|Pineal|Prostate"
# Words that a name may have or lack, each with the organs of which it may be said.
FILLERS = _meanings(
    {
        GLANDS: "gland glands glnd gl gld glandula glande ghiandola druse",
        BONES: "bone os",
        r"Musc_.*|Pterygoid_.*|Cricopharyngeus": "muscle muscles musc musculus pharyngeal "
        "pharyngis pharyng phar",
        r"LN_.*": "level lvl",
        r".*": "oar of the de du la del della di",
    }
)
# Without a filler or a second word, each of these may mean several things.
AMBIGUOUS = _words("temporal pelvic hip optic")
# What products, and departments that try them, add to a name.
PRODUCT_WORDS = _words(
    "ai ki ia dl dlc dls cnn auto autoseg autocontour autocontoured automatic atlas abas mbs pred "
    "prediction mim limbus mvision radformation rad therapanacea tpa mirada raystation ray siemens "
    "airc syngo admire ethos totalseg totalsegmentator nnunet"
)
MANUAL_WORDS = _words("manual man clinical clin gt ref")
# With one of these an organ's name means something else, however many names have it.
QUALIFIERS = _words(
    "wall wand paroi surface surf core lumen cortex hilum tumor tumour lesion lesions cyst mass "
    "cancer metastasis metastases mets nodule vessel vessels artery vein ln bed boost mm cm exp "
    "partial part sub minus not and ipsi contra superior middle inferior anterior posterior ant "
    "post prox dist head tail neck lobe deep implant"
)

# Volumes that a planner makes, and things that are not the patient.
HELPER_WORDS = _words(
    "couch couchsurface couchinterior table tabletop tisch rail rails headrest bolus ring rings "
    "shell prv avoid avoidance opt opti optim optimisation optimization eval help helper hilf "
    "hilfs hilfsstruktur aux dummy tuning isodose iso isocenter isocentre hot cold hotspot "
    "coldspot artifact artifacts artefact artefacts artefakt override density marker markers "
    "fiducial fiducials bb bbs wire wires clip clips overlap ovl crop cropped minus temp tmp rvr "
    "nto fixation immobilization immobilisation vacbag"
)
HELPER_NAMES = _words(
    "body bodycontour bodyoutline external externalcontour externalroi outercontour outline "
    "skinoutline patient patientoutline patientcontour korper koerper aussenkontur contourexterne "
    "externe corps cuerpo corpo contornoexterno externo esterno lichaam kropp normaltissue nt air "
    "support carbonfiber carbonfibre foamcore"
)
