"""Organs by their names in AAPM TG-263, with what else they are called.

A star marks one that comes as _L and _R. The other names, parted by commas, are English, Latin,
German, French, Spanish, Italian, Portuguese, Dutch and Scandinavian, without accents. Their words
match in any order, after those of `vocabulary.SYNONYMS` and `vocabulary.FILLERS` are dealt with.
"""

_HEAD_AND_NECK = """
Brain: whole brain, hirn, gehirn, ganzhirn, cerveau, encephale, cerebro, encefalo, cervello,
    hersenen, hjarna, hjerne
Brainstem: brain stem, bstem, truncus encephali, truncus cerebri, hirnstamm, stammhirn,
    tronc cerebral, tronco cerebral, tronco encefalico, tronco encefalo, troncoencefalo,
    hersenstam, hjarnstam, hjernestamme
Cerebellum: kleinhirn, cervelet, cerebelo, cervelletto
Cerebrum: grosshirn
Hippocampus*: hippo, hippocampe, hipocampo, ippocampo, hippokampus
Hippocampi:
Hypothalmus: hypothalamus, hipotalamo, ipotalamo
Pituitary: hypophysis, hypophyse, hipofisis, hipofise, ipofisi, hypofyse, hypofys
Pineal: epiphysis cerebri, zirbeldruse
Pons:
Lobe_Temporal*: temporallappen, schlafenlappen
Lobe_Frontal*: frontallappen
Lobe_Parietal*: parietallappen
Lobe_Occipital*: okzipitallappen
OpticChiasm: optic chiasm, chiasm
OpticNrv*: optic nerve, optic n, on, opticus, optikus, sehnerv, oogzenuw, synnerv, synsnerve
Eye*: globe, eye globe, eyeball, bulbus oculi, auge, augapfel, oeil, globe oculaire, ojo,
    bulbus, globo ocular, occhio, bulbo oculare, olho, oog, oga
Eyes: augen, yeux, ojos, occhi, ogen
Orbit*: orbita, orbite
Lens*: eye lens, linse, augenlinse, cristallin, cristalino, cristallino, lente, ooglens, lins
Cornea*: hornhaut, cornee
Retina*: netzhaut, retine
Retinas:
Glnd_Lacrimal*: lacrimal, lacrimalis, lacrymale, lacrimale, lagrimal, tranendruse, traanklier
Cochlea*: cochlee, coclea, kochlea
Ear_Internal*: inner ear, innenohr, oreille interne, oido interno, orecchio interno
Ear_Middle*: mittelohr, oreille moyenne, oido medio, orecchio medio
Parotid*: parotis, parotide, parotida, parotidea, ohrspeicheldruse
Parotids: parotides, parotiden, parotidas, parotidi
Glnd_Submand*: submandibular, smg, sous maxillaire, sous max, sous mandibulaire,
    unterkieferspeicheldruse
Glnd_Submands: submandibulars, smgs
Glnd_Subling*: sublingual, sublingualis, sublinguale
Glnd_Thyroid: thyroid, thyroidea, thyreoidea, schilddruse, thyroide, tiroides, tiroide, tireoide,
    schildklier
Cartlg_Thyroid: thyroid cartilage, schildknorpel
Cricoid: cricoid cartilage, ringknorpel, cricoide
Arytenoid*: arytenoid cartilage, arytenoide, aritenoide
Cricopharyngeus: cricopharyngeal, cricopharyngeal inlet
Bone_Mandible: mandible, mandibula, mandibule, mandibola, mandibel, lower jaw, unterkiefer,
    jaw, onderkaak, underkake
Maxilla: upper jaw, oberkiefer, maxillaire
Bone_Hyoid: hyoid, hyoideum, zungenbein, hyoide, hioides, ioide
Skull: cranium, schadel, crane, craneo, cranio, schedel
Joint_TM*: tmj, temporomandibular joint, kiefergelenk, atm, kaakgewricht
Cavity_Oral: mouth, cavum oris, cavitas oris, mundhohle, cavity buccale, bouche, mondholte,
    munhala, mundhule
Cavity_Nasal*: nasenhohle
Lips: lip, lippen, levres, labios, labbra
Tongue: zunge, langue, lengua, lingua, tong
Tongue_Base: zungengrund
Palate_Soft: weicher gaumen, palais mou, paladar blando
Hardpalate: hard palate, harter gaumen, palais dur, paladar duro
Larynx: kehlkopf, laringe, strottenhoofd
Larynx_SG: supraglottis, supraglottic larynx, supraglottic, larynx supraglottique, sovraglottide
Glottis: glottic area, glottic larynx, glotte, glotis, glottide
VocalCord*: vocal cord, vocal fold, stimmband, corde vocale, cuerda vocal
VocalCords: vocal cords, stimmbander
Pharynx: rachen, faringe, farynx
Nasopharynx: nasofaringe, rinofaringe
Oropharynx: orofaringe
Laryngl_Pharynx: hypopharynx, laryngopharynx, hipofaringe, ipofaringe
Musc_Constrict: constrictor, pharynx constrictor, pcm, schlundmuskulatur
Musc_Constrict_S: constrictor superior, pcm superior, pcm s, pcm up, spcm
Musc_Constrict_M: constrictor middle, pcm middle, pcm m, pcm med, mpcm
Musc_Constrict_I: constrictor inferior, pcm inferior, pcm i, pcm low, ipcm
Musc_Masseter*: masseter, masetero, massetere
Musc_Sclmast*: sternocleidomastoid, sternocleidomastoideus, scm
Musc_Digastric*: digastric
Musc_Temporal*: temporalis, temporal muscle
Pterygoid_Lat*: lateral pterygoid
Pterygoid_Med*: medial pterygoid
BrachialPlex*: brachial plexus
BrachialPlexs: brachial plexuses
SpinalCord: spinal cord, s cord, cord, myelon, myelum, medulla spinalis, ruckenmark,
    moelle, moelle epiniere, medula, medula espinal, medula espinhal, midollo, midollo spinal,
    ruggenmerg, ryggmarg
SpinalCanal: spinal canal, vertebral canal, wirbelkanal, ruckenmarkskanal, canal medullaire,
    canal rachidien, canal medular, canal midollare, wervelkanaal
ThecalSac: thecal sac, dural sac, duralsack
CaudaEquina: cauda equina, cauda, queue cheval, cola caballo
"""

_TRUNK = """
Esophagus: oesophagus, osophagus, esoph, oesoph, eso, speiserohre, oesophage, esofago, slokdarm,
    esofagus, oesofagus
Trachea: luftrohre, trachee, traquea, traqueia, luchtpijp
Carina: carene
Bronchus*: bronche, bronquio, bronco
Bronchus_Main*: mainstem bronchus, hauptbronchus
Lung*: pulmo, lunge, poumon, pulmon, polmone, pulmao, long, lunga
Lungs: lungen, poumons, pulmones, polmoni, pulmoes, longen, lungor
Heart: cor, herz, coeur, corazon, cuore, coracao, hart, hjarta, hjerte
Pericardium: perikard, pericarde, pericardio
Atrium*: vorhof, oreillette, auricula, atrio, heart atrium
Ventricle*: ventricule, ventriculo, ventricolo, herzkammer, heart ventricle
GreatVes: great vessels, grosse gefasse, gros vaisseaux, grandes vasos
A_Aorta: aorta, aorte
A_Aorta_Asc: ascending aorta, aorta ascendens
A_LAD: lad, lad artery, lad coronary, lad coronary artery, anterior descending artery, riva
A_Pulmonary: pulmonary artery, pulmonalarterie
V_Pulmonary: pulmonary vein
A_Carotid*: carotid, carotid artery, common carotid, common carotid artery, carotis, carotide,
    carotida, carotis artery
A_Subclavian*: subclavian artery
V_Subclavian*: subclavian vein
A_Brachiocephls: brachiocephalic trunk, brachiocephalic artery
V_Brachioceph*: brachiocephalic vein
V_Jugular_Int*: internal jugular vein, ijv
V_Venacava_S: superior vein cava, svc, vcs
V_Venacava_I: inferior vein cava, ivc, vci, postcava
V_Portal: portal vein, pfortader, vein porte, vein porta
A_Celiac: celiac artery, coeliac artery, celiac trunk, truncus coeliacus
A_Iliac*: iliac artery
V_Iliac*: iliac vein
Breast*: mamma, brust, sein, mama, mammella, borst, brost
Breasts: mammae, seins, mamas
Chestwall*: chest wall, thoracic wall, thoraxwand, brustwand, paroi thoracique, pared toracica
Mediastinum: mediastin, mediastino
Diaphragm: zwerchfell, diaphragme, diafragma, diaframma
Sternum: brustbein, esternon, sterno
Clavicle*: clavicula, clavicule, clavicola, klavikula, schlusselbein
Scapula*: schulterblatt, omoplate, escapula, scapola
Humerus*: humero, omero
Liver: hepar, leber, foie, higado, fegato, figado, lever
Gallbladder: gall bladder, gallenblase, vesicule biliaire, vesicula biliar, colecisti, galblaas
BileDuct_Common: common bile duct, cbd, choledochus, choledoque
Spleen: milz, rate, bazo, milza, baco, milt, mjalte
Stomach: gaster, magen, estomac, estomago, stomaco, maag, magsack
Pancreas: pankreas, bauchspeicheldruse, alvleesklier
Duodenum: zwolffingerdarm, duodeno
Jejunum: yeyuno, digiuno
Ileum:
Bowel: bowels, darm, darmen, tarm
Bowel_Small: dunndarm, bowel grele, grele, bowel delgado, bowel tenue, dunne darm, tunntarm
Bowel_Large: dickdarm, gros bowel, bowel grueso, dikke darm
Bag_Bowel: bowel sac, darmsack
Spc_Bowel: bowel space
Colon: kolon
Colon_Sigmoid: sigmoid, sigmoideum, sigma, sigmoide, colon sigmoide
Kidney*: ren, niere, rein, rinon, rene, rim, nier, njure, nyre
Kidneys: nieren, reins, rinones, reni, rins, njurar
Glnd_Adrenal*: adrenal, suprarenal, nebenniere, surrenale, suprarrenal, surrene, bijnier
Ureter*: harnleiter, uretere
Bladder: urinary bladder, vesica, vesica urinaria, blase, harnblase, vessie, vejiga, vescica,
    bexiga, blaas, urinblasa, blaere
Urethra: harnrohre, uretre, uretra
Rectum: rektum, enddarm, recto, retto, reto
Canal_Anal: canal anale
Anus: ano
Sphincter_Anal:
Prostate: prostata, prostaat
ProstateBed: prostate bed, prostate fossa, prostataloge, loge prostatique
SeminalVes: seminal vesicle, sv, samenblase, samenblasen, zaadblaasjes, zaadblazen
PenileBulb: penile bulb, penis bulb, bulbus penis, bulbe penien, bulbo peneano, bulbo penieno
Penis: pene
Testis*: testicle, hoden, testicule, testiculo, testicolo
Genitals: genitalia, external genitalia, genitale
Uterus: gebarmutter, utero, baarmoeder
Cervix: cervix uteri, zervix, col uterin, cervice
Vagina: scheide, vagin
Ovary*: ovar, ovarium, ovaire, ovario, ovaio
Ovaries: ovarien, ovaires, ovarios
Femur*: femore, oberschenkelknochen
Femurs: femora
Femur_Head*: huftkopf, heupkop, femurkop
Bone_Pelvic*: pelvic bone, hip bone, beckenknochen, os coxae
Bone_Ilium*: ilium, iliac wing, darmbein
Sacrum: kreuzbein, sakrum, sacro
SacralPlex: sacral plexus
BoneMarrow: bone marrow, marrow, knochenmark, moelle osseuse, medula osea, midollo osseo
Skin: haut, peau, piel, pelle, cute, huid, hud
"""

_LYMPH_NODES = """
LN_Ax_L1*: ln axilla 1, ln axilla i, ln axilla l1
LN_Ax_L2*: ln axilla 2, ln axilla ii, ln axilla l2
LN_Ax_L3*: ln axilla 3, ln axilla iii, ln axilla l3
LN_IMN*: imn, ln internal mammary, ln imc
LN_Sclav*: ln supraclavicular, ln supraclav, ln scv
LN_Paraaortic: ln para aortic
LN_Presacral*:
LN_Obturator*:
LN_Pelvics: ln pelvic, ln pelvis
"""
_NECK_LEVELS = {
    "IA": "1a",
    "IB": "1b",
    "II": "2",
    "IIA": "2a",
    "IIB": "2b",
    "III": "3",
    "IV": "4",
    "V": "5",
    "VA": "5a",
    "VB": "5b",
    "VC": "5c",
    "VI": "6",
    "VII": "7",
}


def _table(text: str) -> dict[str, list[str]]:
    lines = (line.split(":") for line in text.replace("\n    ", " ").strip().splitlines())
    return {name: [one.strip() for one in others.split(",") if one] for name, others in lines}


ORGANS = _table(_HEAD_AND_NECK) | _table(_TRUNK) | _table(_LYMPH_NODES)
ORGANS |= {
    f"LN_Neck_{roman}*": [f"{word} {n}" for word in ("ln", "ln neck", "neck") for n in (roman, at)]
    for roman, at in _NECK_LEVELS.items()
}
ORGANS |= {f"Rib{number:02}*": [f"rib {number}"] for number in range(1, 13)}
ORGANS |= {
    f"VB_{region}{number:0{digits}}": [f"vertebra {region}{number}", f"{german} {number}"]
    for region, german, count, digits in (
        ("C", "hwk", 7, 1),
        ("T", "bwk", 12, 2),
        ("L", "lwk", 5, 1),
        ("S", "swk", 5, 1),
    )
    for number in range(1, count + 1)
}
# TG-263 writes the side of a lung's lobe into its name.
LOBES = {
    ("L", "superior"): "Lung_LUL",
    ("L", "inferior"): "Lung_LLL",
    ("R", "superior"): "Lung_RUL",
    ("R", "middle"): "Lung_RML",
    ("R", "inferior"): "Lung_RLL",
}
# What "both" makes of a paired organ.
PLURALS = {"Hippocampus": "Hippocampi", "Ovary": "Ovaries"} | {
    name[:-1]: f"{name[:-1]}s" for name in ORGANS if name[-1] == "*" and f"{name[:-1]}s" in ORGANS
}
